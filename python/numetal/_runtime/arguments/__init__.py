"""Checks a call's arguments against a kernel's signature, and converts them."""
