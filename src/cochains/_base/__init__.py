"""Arrays, checks, limits, optional imports and storage."""
