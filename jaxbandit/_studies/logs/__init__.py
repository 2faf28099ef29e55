"""Logs of past decisions: fixed policies are evaluated on them, and learning ones replayed."""
