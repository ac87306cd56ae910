"""Reductions, scans, quantiles and histograms."""
