"""The bases of bandits, policies, games and agents, and how the step comes to play them."""
