"""The kinds of form, quadrature and integration."""
