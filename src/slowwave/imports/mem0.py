"""Reads what Mem0's `get_all` returns, in the open-source library and on the platform."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic.alias_generators import to_snake

from slowwave.imports.base import Found
from slowwave.records.enums import Kind
from slowwave.records.metadata import Scalar, within_limits

_AS_METADATA = ("agent_id", "run_id", "app_id", "actor_id", "categories")


def holds_memories(document: Any) -> bool:
    return any("memory" in each or "results" in each for each in _objects(document))


def read(document: Any, name: str, user: str | None, project: str | None, found: Found) -> None:
    """Add the memories of one answer, a list of pages, or a bare list. `user` owns those that name nobody."""
    objects = list(_objects(document))
    records = [each for each in objects if "results" not in each]
    for number, raw in enumerate(records, 1):
        record = {to_snake(key): value for key, value in raw.items()}  # The JavaScript client writes userId.
        where = f"{name}, record {number}" + (f" ({str(record['id'])[:40]})" if record.get("id") else "")
        if not isinstance(record.get("memory"), str):
            found.problems.append(f"{where}: it has no text under `memory`.")
        elif (owner := user if record.get("user_id") in (None, "") else record["user_id"]) is None:
            found.problems.append(f"{where}: it has no user_id. --user names the owner of such records.")
        else:
            metadata, ends = _metadata(record, where, found), record.get("expiration_date") or None
            found.add(
                where,
                text=record["memory"],
                kind=Kind.PROCEDURE if metadata.get("memory_type") == "procedural_memory" else None,
                scope={"user": owner, "project": project},
                imported_from="mem0",
                metadata=metadata,
                said_at=record.get("created_at") or None,
                confirmed_at=record.get("updated_at") or record.get("created_at") or None,
                # Mem0 keeps a memory through the whole of its last day.
                expires_at=f"{ends}T23:59:59Z" if re.fullmatch(r"\d{4}-\d\d-\d\d", str(ends)) else ends,
            )
    pages = [each for each in objects if "results" in each]
    if pages and pages[-1].get("next"):
        found.warnings.append(f"{name} ends with a page that has a next one. Import the later pages too.")


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    """Yield each page and each record, however they are nested in lists and objects."""
    if isinstance(value, list):
        for each in value:
            yield from _objects(each)
    elif isinstance(value, dict):
        if isinstance(value.get("results"), list):
            yield value
            yield from _objects(value["results"])
        elif "memory" in value or ("id" in value and "memories" not in value):
            yield value
        else:
            yield from _objects(list(value.values()))


def _metadata(record: dict[str, Any], where: str, found: Found) -> dict[str, Any]:
    """Return Mem0's ids and categories with the record's own metadata, as far as the limits allow."""
    own = record.get("metadata")
    ids = {key: record.get(key) for key in _AS_METADATA}
    kept: dict[str, Any] = {}
    for key, value in (*_flat(ids), *_flat(own if isinstance(own, dict) else {"metadata": own})):
        try:
            kept = within_limits(kept | {key: value})
        except ValueError as error:
            found.warnings.append(f"{where}: its metadata is kept without {key[:64]!r}, as {error}.")
    return kept


def _flat(metadata: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the pairs that have a value, with nested keys joined by dots."""
    for key, value in metadata.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value:
            yield prefix + key, [each if isinstance(each, Scalar) else json.dumps(each) for each in value]
        elif isinstance(value, Scalar):
            yield prefix + key, value
