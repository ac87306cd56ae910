"""Products, norms, solutions and decompositions."""
