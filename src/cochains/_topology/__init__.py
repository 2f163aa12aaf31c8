"""Homology, orientation, subdivision, subcomplexes, maps and products."""
