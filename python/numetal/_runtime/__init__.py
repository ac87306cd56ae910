"""Devices, libraries, kernels and textures: what runs MSL."""

# Importing a module registers its public classes.
from numetal._runtime import library, timing  # noqa: F401
