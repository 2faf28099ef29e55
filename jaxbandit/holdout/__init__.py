"""The holdout study."""
