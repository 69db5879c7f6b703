"""Locating a rigid part by its edges: scan, fit, inspect and gauge."""
