"""Kernels over any stack of response maps: pool, scan, crop, sample."""
