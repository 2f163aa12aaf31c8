"""Compiled fast paths. `quadrature.py` is the one door to them, and checks all that goes in."""
