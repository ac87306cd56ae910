"""What NumPy does for us on the host: files, printing, assertions and the fallback."""
