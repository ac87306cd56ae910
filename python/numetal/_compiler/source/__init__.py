"""Reads MSL as text, and rewrites what clang's C++ would not accept."""
