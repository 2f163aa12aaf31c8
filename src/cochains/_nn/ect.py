"""Moved to `encoders`."""

from .encoders.ect import EctEncoder as EctEncoder
