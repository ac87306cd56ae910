"""Convolution, interpolation and windows."""
