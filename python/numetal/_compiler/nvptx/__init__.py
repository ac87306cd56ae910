"""The NVIDIA target, which writes PTX."""
