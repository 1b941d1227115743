"""Field types that records share."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field, StringConstraints


def now() -> datetime:
    return datetime.now(UTC)


def _in_utc(time: datetime) -> datetime:
    if 1 < time.year < 9999:
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    if not 1 < time.year < 9999:  # Checked in UTC too, since that is what is stored and read back.
        raise ValueError("the year is out of range")
    return time


Time = Annotated[datetime, AfterValidator(_in_utc)]
"""ISO 8601 or epoch. A time with no zone is taken as UTC."""

Name = Annotated[str, StringConstraints(min_length=1, max_length=1024)]
"""An id that a user chose. It may hold any character."""


PartitionId = Annotated[str, Field(validation_alias=AliasChoices("partition", "shelf"))]
"""The opaque id of one user's data, or of a tenant's shared data. Format 1 calls it `shelf`."""


class Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Strict(Record):
    """Input in which a mistyped field must not pass unnoticed."""

    model_config = ConfigDict(extra="forbid")


def explain(errors: Sequence[Mapping[str, Any]]) -> str:
    """Return Pydantic's errors in one line that names the fields and quotes no value."""
    return "; ".join(
        f"{'.'.join(map(str, error['loc']))}: ".removeprefix(": ")
        + ("no such name; check its spelling" if error["type"] == "extra_forbidden" else error["msg"])
        for error in errors[:5]
    )
