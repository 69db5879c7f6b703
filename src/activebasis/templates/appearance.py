"""How an object looks in tone and colour."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Appearance:
    """To come."""
