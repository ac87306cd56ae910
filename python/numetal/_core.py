"""Stands where the extension will be. Python prefers the extension, once that is built."""

raise ImportError(
    "numetal's extension is not built for this Python; run `make build` or `pip install .`"
)
