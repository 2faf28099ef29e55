"""The choice among models, from their losses on held-out examples."""
