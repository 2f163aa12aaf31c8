"""Timed paths from `.ts` files, long tables and arrays."""
