"""Reads clang's diagnostics and syntax tree, and repairs a source from the diagnostics."""
