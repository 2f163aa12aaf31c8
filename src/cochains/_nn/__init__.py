"""Whole models as pure functions of named weights, shared by every backend."""
