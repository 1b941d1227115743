"""Commands with which a person takes their data away and brings it back."""

import json
from collections import Counter
from pathlib import Path

from cyclopts import App
from pydantic import ValidationError

from slowwave.cli.options import Common, own_user
from slowwave.cli.output import say, table
from slowwave.errors import Invalid
from slowwave.records.base import explain
from slowwave.records.candidate import Outcome
from slowwave.records.portable import MAX_IMPORTED, DataFile
from slowwave.text.plural import plural

app = App(name="data")


@app.command
def export(file: Path | None = None, /, *, user: str | None = None, common: Common = Common()) -> None:
    """Write all that is stored of one person as JSON.

    Parameters
    ----------
    file
        A new file, which only you can read. Default: print it.
    """
    data = common.client.export_data(own_user(user))
    if file is None:
        return print(json.dumps(data))
    file.touch(mode=0o600, exist_ok=False)
    file.write_text(json.dumps(data, indent=1, ensure_ascii=False), encoding="utf-8")
    counts = {name: len(data[name]) for name in ("memories", "shared", "sessions", "rejections")}
    memories = plural(counts["memories"], "memory", "memories")
    line = f"Wrote {memories} and {plural(counts['sessions'], 'session')} to {file}."
    return common.report(counts | {"path": str(file)}, lambda _: say(line))


@app.command(name="import")
def import_(file: Path, /, *, user: str | None = None, common: Common = Common()) -> None:
    """Add the memories of an exported file to a person's own. A procedure waits for review again.

    Parameters
    ----------
    user
        Who gets them, whoever the file names. Default: your login name, or the person that SLOWWAVE_KEY is.
    """
    user = own_user(user)
    memories = [memory.model_dump(mode="json") for memory in _read(file).memories]
    results = []
    for start in range(0, len(memories), MAX_IMPORTED):
        results += common.client.import_data(memories[start : start + MAX_IMPORTED], user)["results"]
    counts = Counter(result["outcome"] for result in results)
    reasons = Counter(result["reason"] for result in results if result["outcome"] == Outcome.REJECTED)
    rows = [("For", user or "you"), *((outcome.capitalize(), counts[outcome]) for outcome in Outcome)]
    rows += [(f"of them {reason}", count) for reason, count in reasons.items()]
    common.report({"user": user, "results": results}, lambda _: table(rows))


def _read(file: Path) -> DataFile:
    try:
        return DataFile.model_validate(json.loads(file.read_bytes()))
    except ValidationError as error:
        raise Invalid(f"{file} is no export of memories: {explain(error.errors())}") from None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{file} is not JSON: {error}") from None


def users(*, search: str | None = None, common: Common = Common()) -> None:
    """List the users whom you may export or erase, with their memories in use and their sessions."""
    found = list(common.client.users(search))
    rows = (
        (
            u["user"],
            plural(u["memories"], "memory", "memories"),
            plural(u["sessions"], "session"),
            "paused" if u["paused"] else "",
        )
        for u in found
    )
    common.report({"users": found}, lambda _: table(rows, "This tenant has no such user."))
