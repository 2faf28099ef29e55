"""The regret study of a game."""
