"""The Laplacian, its solvers and spectra, the decomposition, and heat."""
