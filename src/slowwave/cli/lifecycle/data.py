"""Commands that take a person's data away, and that bring memories in."""

import json
import sys
from collections import Counter
from pathlib import Path

from cyclopts import App
from pydantic import ValidationError

from slowwave.cli.options import Common, own_user, project_of
from slowwave.cli.output import first_of, progress, say, table, warn
from slowwave.client import Json
from slowwave.errors import Invalid
from slowwave.imports import mem0
from slowwave.imports.base import Found
from slowwave.imports.folders import FolderReader
from slowwave.records.base import explain
from slowwave.records.candidate import Outcome
from slowwave.records.portable import MAX_IMPORTED, DataFile, Portable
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
def import_(
    path: Path, /, *more: Path, user: str | None = None, project: str | None = None, common: Common = Common()
) -> None:
    """Import a Mem0 export, a memory folder of Claude Code or Codex, or a file that `data export` wrote.

    A procedure waits for review. Importing again adds only what is new.

    Parameters
    ----------
    user
        In a Mem0 export, the owner of records that name none. Otherwise who gets the memories, whoever the file
        names. Default for that: your login name, or the person that SLOWWAVE_KEY is.
    project
        The project that another system's memories belong to. Default: the one that a memory folder tells.
    """
    found, project = Found(), project_of(project)
    exported = [memory for each in (path, *more) for memory in _read(each, user, project, found)]
    # One person's memories go together, so that few requests load each person's earlier ones.
    external = sorted(found.memories, key=lambda memory: (memory.scope and memory.scope.user) or "")
    client, results = common.client, []
    with progress() as show:
        for memories in (exported, external):
            for start in range(0, len(memories), MAX_IMPORTED):
                batch = [memory.model_dump(mode="json") for memory in memories[start : start + MAX_IMPORTED]]
                answer = (
                    client.import_external(batch)
                    if memories is external
                    else client.import_data(batch, own_user(user))
                )
                results += answer["results"]
                show(f"Imported {len(results):,} of {len(exported) + len(external):,}")
    users = {(memory.scope and memory.scope.user) or "you" for memory in external}
    users |= {own_user(user) or "you"} if exported else set()
    report = {"user": user if external else own_user(user), "users": sorted(users), "results": results}
    common.report(report | {"problems": found.problems, "warnings": found.warnings}, _show_import)
    if found.problems:
        sys.exit(1)


def _show_import(report: Json) -> None:
    counts = Counter(result["outcome"] for result in report["results"])
    reasons = Counter(
        result["reason"] for result in report["results"] if result["outcome"] == Outcome.REJECTED
    )
    rows = [("For", first_of(report["users"], 5) or "nobody")]
    rows += [(outcome.capitalize(), f"{counts[outcome]:,}") for outcome in Outcome]
    table([*rows, *((f"of them {reason}", f"{count:,}") for reason, count in reasons.items())])
    if counts[Outcome.QUEUED]:
        say("`slowwave review` shows what waits for approval.")
    if report["warnings"]:
        warn(first_of(report["warnings"], 10, "\n"))
    if report["problems"]:
        warn(f"{len(report['problems']):,} not imported:\n" + first_of(report["problems"], 10, "\n"))


def _read(path: Path, user: str | None, project: str | None, found: Found) -> list[Portable]:
    """Return the memories of a file that `data export` wrote. Those of another system go into `found`."""
    if path.is_dir():
        FolderReader(found, own_user(user), project, project_of).read(path)
        return []
    try:
        document = _parsed(path.read_bytes())
        if not (isinstance(document, dict) and "format" in document) and mem0.holds_memories(document):
            mem0.read(document, str(path), user, project, found)
            return []
        return DataFile.model_validate(document).memories
    except ValidationError as error:
        cause = explain(error.errors())
        raise Invalid(
            f"{path} is no export of memories, from Mem0's get_all or from Slowwave: {cause}"
        ) from None
    except (ValueError, RecursionError) as error:
        hint = " For a memory folder, name the folder." if path.suffix == ".md" else ""
        raise Invalid(f"{path} is not JSON: {error}.{hint}") from None


def _parsed(content: bytes) -> object:
    """Parse JSON, or JSON Lines."""
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        return [json.loads(line) for line in error.doc.split("\n") if line.strip()]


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
