"""Adapters that turn the core into layers: `cochains.backends.torch` and `.jax`."""
