"""The bases of bandits and policies, and how they become the step's games and agents."""
