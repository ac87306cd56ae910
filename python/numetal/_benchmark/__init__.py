"""The command `numetal benchmark`. The repository's longer benchmarks build on these."""
