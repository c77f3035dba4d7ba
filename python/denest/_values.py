"""Turns the rarer types of Python into those that the native module writes as JSON."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

Default = Callable[[Any], object]


class Digits(bytes):
    """The JSON text of a number."""


def plain(value: Any, default: Default | None) -> object:
    """NotImplemented if neither this nor `default` knows the type."""
    names = field_names(value)
    # One that repeats a key, as HTTP headers and the rows of a join may, would lose values.
    if names and len(set(names)) == len(names) == len(value):
        return dict(zip(names, value, strict=True))
    if isinstance(value, Mapping) and len(pairs := dict(value.items())) == len(value):
        return pairs
    if isinstance(value, list | tuple) and not names:
        return list(value)
    if isinstance(value, date | time):
        # pandas' NaT is a datetime that equals nothing.
        return value.isoformat() if value == value else None
    if isinstance(value, Decimal):
        return Digits(b"NaN" if value.is_nan() else str(value).encode())
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if is_numpy_data(value):
        return value.tolist()
    if value is getattr(sys.modules.get("pandas"), "NA", None):
        return None
    return NotImplemented if default is None else default(value)


def field_names(value: object) -> Sequence[str]:
    """Those of a namedtuple, or of Spark's `Row`. Anything else has none."""
    if not isinstance(value, tuple):
        return ()
    return getattr(type(value), "_fields", None) or getattr(value, "__fields__", ())


def is_numpy_data(value: Any) -> bool:
    """Booleans, numbers, text and objects. `tolist` would turn times into bare numbers, and leave a long double."""
    return type(value).__module__ == "numpy" and hasattr(value, "dtype") and value.dtype.char in "?bBhHiIlLqQefdUO"


def key_text(key: object) -> str | None:
    """None if the key has no text."""
    if isinstance(key, str):
        return key
    if key is None or isinstance(key, int | float):
        return json.dumps(key)
    converted = plain(key, None)
    if isinstance(converted, Digits):
        return converted.decode()
    return None if converted is NotImplemented or isinstance(converted, dict | list) else key_text(converted)
