"""Launchers of the kernels in metal/kernels/signals/."""
