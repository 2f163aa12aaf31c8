"""Complexes, meshes, chains, cochains, batches and readouts."""
