"""The command for users who run their own extractor."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from pydantic_core import from_json

from slowwave.cli.options import Common
from slowwave.cli.output import progress, table, warn
from slowwave.client import Json
from slowwave.errors import Invalid
from slowwave.pipeline.propose import propose as propose_candidates


def propose(
    file: Annotated[Path, Parameter(allow_leading_hyphen=True)], /, *, common: Common = Common()
) -> None:
    """Validate, reconcile and publish your own extractor's candidates.

    Parameters
    ----------
    file
        One JSON candidate a line, or - for standard input.
    """
    content = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    unit, found = _candidates(content)
    numbers, records = list(found), [None if isinstance(c, ValueError) else c for c in found.values()]
    results: list[Json] = []
    with progress() as update:
        for result in propose_candidates(common.client, records):
            results.append(result)
            update(f"Proposing: {len(results):,} of {len(records):,}")
    rows = [(number, r["outcome"], r["id"], r["reason"]) for number, r in zip(numbers, results, strict=True)]
    common.report({"results": results}, lambda _: table(rows, "The file holds no candidate."))
    malformed = [(number, r["detail"]) for number, r in zip(numbers, results, strict=True) if r["detail"]]
    for number, detail in malformed:
        cause = f"not valid JSON ({found[number]})" if isinstance(found[number], ValueError) else detail
        warn(f"Error: {file}, {unit} {number}: {cause}")
    if malformed:
        sys.exit(1)


def _candidates(content: bytes) -> tuple[str, dict[int, Any]]:
    """Parse a file into a unit ("line" or "candidate") and each candidate, or its JSON error, by number."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid("The file is not UTF-8 text. Save it as UTF-8.") from None
    if isinstance(whole := _parsed(text), list | dict):
        return "candidate", dict(enumerate(whole if isinstance(whole, list) else [whole], 1))
    lines = enumerate(re.split(r"\r\n|\n|\r", text), 1)
    return "line", {number: _parsed(line) for number, line in lines if line.strip()}


def _parsed(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        return ValueError(str(error).replace("line 1 ", ""))
