"""Locating a rigid part by its edges, then inspecting and gauging it.

`learn` makes a `pattern`, and `teach` adds good parts to it. `locate` runs `search`, which goes
through `scan`, `refine` and `inspection`; then `defects` compares tones, and `calipers` gauges.
"""
