"""Polynomials, as vectors of coefficients with the highest power first."""
