"""Reshaping, joining and indexing."""
