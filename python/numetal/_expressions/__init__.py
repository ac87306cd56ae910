"""Elementwise work: expressions, and the kernels that are generated from them."""
