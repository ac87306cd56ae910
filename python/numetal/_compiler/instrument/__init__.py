"""Adds the checker's hooks to a kernel."""
