"""One file for each choice of recipe, encoder, head and schedule; see `Preset`."""
