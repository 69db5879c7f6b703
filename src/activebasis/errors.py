"""The one error, and the one warning, that users are meant to see."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral


class InputError(ValueError):
    """An image, model, example or argument cannot be used. The message says which, and why."""


class InputWarning(UserWarning):
    """An input was interpreted in a way that the user may not have meant."""


def require(condition: object, message: str) -> None:
    """Raise `InputError` unless the condition holds."""
    if not condition:
        raise InputError(message)


@contextmanager
def refusing(message: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn some errors into `InputError`. A message that ends in a colon gets their text too."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{message} {cause}" if message.endswith(":") else message) from None


def require_within(name: str, values: float | tuple[float, ...], low: float, high: float) -> None:
    """Raise `InputError` unless every value is in the closed range, which NaN never is."""
    for value in values if isinstance(values, tuple) else (values,):
        try:
            inside = bool(low <= value <= high)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be a number, not {value!r}") from None
        require(inside, f"{name} must be from {low:g} to {high:g}, not {value}")


def require_whole(name: str, count: int, least: int, most: float = math.inf) -> None:
    """Raise `InputError` unless a value is a whole number in the closed range."""
    whole = isinstance(count, Integral) and count >= least
    require(whole, f"{name} must be a whole number from {least} up, not {count!r}")
    require(count <= most, f"{name} must be at most {most:,}, not {count:,}")
