"""Layers as functions of named weights, which each backend wraps as its own modules."""
