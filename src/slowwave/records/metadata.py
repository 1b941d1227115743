"""A backend's own keys and values on a memory, which reads can filter on."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

MAX_KEYS, MAX_KEY, MAX_VALUE, MAX_BYTES = 32, 64, 500, 4096

Scalar = str | bool | int | float
Metadata = dict[str, Scalar | list[Scalar]]


def pairs(metadata: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each key with each of its values as text, in which 12, 12.0 and "12" are equal."""
    for key, values in metadata.items():
        for value in values if isinstance(values, list) else [values]:
            whole = int(value) if isinstance(value, float) and value.is_integer() else value
            yield key, value if isinstance(value, str) else json.dumps(whole)


def tags(metadata: Mapping[str, Any]) -> list[str]:
    """Return each pair as KEY=VALUE. A memory passes a filter if it has all of the filter's tags."""
    return sorted({f"{key}={value}" for key, value in pairs(metadata)})


def within_limits(metadata: Any) -> Any:
    """Return metadata as it is, or raise a `ValueError` that says which limit it breaks and quotes none of it."""
    if not isinstance(metadata, dict):
        raise ValueError("it must be an object")
    if len(metadata) > MAX_KEYS:
        raise ValueError(f"it has more than {MAX_KEYS} keys")
    if any(not 0 < len(key) <= MAX_KEY or "=" in key for key in metadata):
        raise ValueError(f"a key has 1 to {MAX_KEY} characters, and no '='")
    for values in metadata.values():
        for value in values if isinstance(values, list) and values else [values]:
            if not isinstance(value, Scalar):
                raise ValueError(
                    "a value is a string, a number, true, false, or a list of one or more of those"
                )
            if len(str(value)) > MAX_VALUE:
                raise ValueError(f"a value has more than {MAX_VALUE} characters")
    if len(json.dumps(metadata, ensure_ascii=False, allow_nan=False).encode()) > MAX_BYTES:
        raise ValueError(f"it takes more than {MAX_BYTES} bytes as JSON")
    return metadata


BoundedMetadata = Annotated[Metadata, BeforeValidator(within_limits)]
