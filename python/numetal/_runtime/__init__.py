"""Devices, libraries, kernels and textures: what runs MSL."""
