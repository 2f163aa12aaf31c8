"""Calculus and topology of cochains."""
