"""Fits the network and the head. Not part of the wheel."""
