"""`numetal.fft`."""
