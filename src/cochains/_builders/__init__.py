"""Complexes from graphs, point clouds, images and paths."""
