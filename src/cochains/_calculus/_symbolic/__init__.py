"""Symbolic forms. This needs SymPy, so it is loaded only once a user has passed expressions."""
