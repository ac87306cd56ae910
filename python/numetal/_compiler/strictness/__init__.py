"""Finds what clang accepts and Apple's compiler refuses."""
