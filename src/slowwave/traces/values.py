"""Takes typed values out of JSON of any shape. What has the wrong type counts as absent."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from slowwave.records import Json as Json
from slowwave.traces import limits

_EPOCH = re.compile(r"\d{9,20}(?:\.\d+)?")
_DO_NOT_REMEMBER = re.compile(
    r"(?:.*metadata\.)?(?:is_?)?(?:do_?not_?remember|temporary(?:_?chat)?|incognito)", re.I
)


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: object) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_name(value: object) -> str | None:
    """Return an id as text, also if it was written as a number."""
    if isinstance(value, str):
        return safe(value) if value.strip() else None
    if isinstance(value, float) and not math.isnan(value):
        return str(int(value) if value.is_integer() else value)
    return str(value) if type(value) is int else None


def id_from(opening: Iterable[object]) -> str:
    """Derive the id of a session that has none from its opening, which stays the same as it grows."""
    texts = [getattr(item, "text", item) for item in opening]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:32]


def first(record: Json, *keys: str) -> Any:
    """Return the value under the first of several keys that has one."""
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def dig(value: object, *keys: str) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def as_time(value: object) -> datetime | None:
    """Read ISO 8601, or an epoch in seconds down to nanoseconds. A time keeps its zone; with none it is UTC."""
    try:
        if isinstance(value, str) and not _EPOCH.fullmatch(value := value.strip()):
            time = datetime.fromisoformat(value.upper().removesuffix(" UTC"))
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            seconds = float(value)
            unit = next((unit for unit in (1, 1e3, 1e6) if seconds < 1e11 * unit), 1e9)
            time = datetime.fromtimestamp(seconds / unit, UTC)
        else:
            return None
        time = time if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        return None
    return time if 1970 < time.year < 9999 else None


def safe(text: str) -> str:
    """Replace NUL and lone surrogates, which databases and encoders refuse."""
    try:
        text.encode()
    except UnicodeEncodeError:
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def clipped(text: str) -> str:
    """Cut long text, between words where possible: half a credential would no longer be recognised."""
    if len(text) <= limits.CLIP:
        return text
    cut = max(text.rfind(gap, limits.CLIP // 2, limits.CLIP) for gap in ' \n",')
    return text[: cut if cut > 0 else limits.CLIP]


def decoded(value: object) -> Any:
    """Decode a string that holds JSON, however often it was encoded. Other values stay as they are."""
    while isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        try:
            inner = json.loads(value)
        except (ValueError, RecursionError):
            break
        if too_deep(inner):
            break
        value = inner
    return value


def too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(limits.NESTING + 1):
        level = [item for item in level if isinstance(item, (dict, list))]
        if not level:
            return False
        level = [inner for item in level for inner in (item.values() if isinstance(item, dict) else item)]
    return True


def leaves(value: object, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield every scalar inside, with its dotted path."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, f"{path}.{key}" if path else str(key))
    elif value is not None:
        yield path, value


def labels(*sources: object) -> dict[str, str]:
    """Flatten the short scalars of each source into metadata. An earlier source wins."""
    found: dict[str, str] = {}
    for source in reversed(sources):
        pairs = ((key, _label(value)) for key, value in leaves(as_object(source)))
        short = ((safe(key), text) for key, text in pairs if text and len(key) + len(text) <= 1024)
        found.update(islice(short, limits.LABELS))
    return found


def _label(value: object) -> str | None:
    return str(value).lower() if isinstance(value, bool) else as_name(value)


def do_not_remember(sources: Iterable[object]) -> bool:
    return any(
        str(value).strip().lower() in ("true", "1", "yes") and _DO_NOT_REMEMBER.fullmatch(str(key))
        for source in sources
        for key, value in as_object(source).items()
        if isinstance(value, str | int)
    )
