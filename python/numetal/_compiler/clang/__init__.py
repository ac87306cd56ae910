"""Reads clang's diagnostics, and repairs the source from them."""
