"""Volumes, frames, diagonal stars, products at a point, and paths."""
