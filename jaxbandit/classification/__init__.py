"""The classification study."""
