"""Products and norms."""
