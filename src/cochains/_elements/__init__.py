"""Spaces of finite element forms, Whitney's among them."""
