"""How to install what is optional. numetal is not on PyPI, so pip cannot find its extras."""

# The requirements are those of pyproject.toml.
INSTALL_COMPILER = "pip install 'ziglang==0.17.*'"
INSTALL_LIBDEVICE = "pip install 'nvidia-nvvm>=13,<14'"
