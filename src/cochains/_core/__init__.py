"""The nouns (complex, mesh, cochain, form), integration and readout."""
