"""Arms as a user's table shows them, and what their true means may be."""
