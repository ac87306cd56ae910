"""The CPU target, which turns a threadgroup into loops."""
