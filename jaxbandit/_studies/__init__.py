"""The studies that have no public package of their own."""
