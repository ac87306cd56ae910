"""LLVM IR as text, and the passes that every target needs."""
