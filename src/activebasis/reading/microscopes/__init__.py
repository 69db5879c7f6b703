"""The files of microscope makers, each read by a library that is an extra."""
