"""Leaping: many pulls in one draw, with the law of stepping."""
