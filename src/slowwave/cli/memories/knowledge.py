"""Canonical knowledge, and the conflicts that wait for a person."""

from pathlib import Path

from cyclopts import App

from slowwave.cli.options import Common, Count, Where, project_of
from slowwave.cli.output import day, say, scope_of, table
from slowwave.client import Json
from slowwave.errors import Invalid
from slowwave.records.enums import Level, Sensitivity

app = App(name="knowledge", version_flags=[])

_MOST_BYTES = 2_000_000


@app.command(name="import")
def import_file(
    file: Path,
    /,
    *,
    name: str | None = None,
    scope: Level | None = None,
    where: Where = Where(),
    sensitivity: Sensitivity = Sensitivity.INTERNAL,
    common: Common = Common(),
) -> None:
    """Publish a Markdown file, such as a playbook or AGENTS.md. Import it again to follow its changes.

    Parameters
    ----------
    name
        Passages imported earlier under this name and scope are updated or retired. Default: the file's name,
        and then only those of the file at this place in this repository.
    scope
        Whom it reaches. Default: what an option such as --project names, or else the organization.
    """
    _publish(
        _read(file), name or file.name, sensitivity, scope, where, common, None if name else _origin(file)
    )


@app.command
def write(
    text: str,
    /,
    *,
    scope: Level | None = None,
    where: Where = Where(),
    sensitivity: Sensitivity = Sensitivity.INTERNAL,
    common: Common = Common(),
) -> None:
    """Publish a passage that extraction never changes. It takes the same scope options as `import`."""
    _publish(text, None, sensitivity, scope, where, common)


@app.command(name="list")
def list_passages(*, search: str | None = None, common: Common = Common()) -> None:
    """List the canonical passages in use. `slowwave edit` and `retire` change them."""
    found = [m for document in common.client.documents(search)["documents"] for m in document["passages"]]
    rows = ((m["id"], m["document"] or "written", scope_of(m["scope"]), m["text"]) for m in found)
    common.report({"memories": found}, lambda _: table(rows, "There is no canonical knowledge."))


def conflicts(*, limit: Count = 50, start: int = 0, common: Common = Common()) -> None:
    """List memories that may conflict. `slowwave settle` decides between two."""
    common.report(common.client.conflicts(limit, start), _show_conflicts)


def _show_conflicts(answer: Json) -> None:
    for conflict in answer["conflicts"]:
        table(
            (m["id"], day(m["confirmed_at"]), scope_of(m["scope"]), m["text"]) for m in conflict["memories"]
        )
        say("")
    more = f" --start {answer['next']} shows the next." if answer["next"] else ""
    settle = f"{answer['total']:,} in all. Settle one with `slowwave settle KEEP OTHER`.{more}"
    say(settle if answer["total"] else "No memories conflict.")


def _read(file: Path) -> str:
    if file.stat().st_size > _MOST_BYTES:
        raise Invalid(f"{file} is over {_MOST_BYTES // 10**6} MB. Split it.")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise Invalid(f"{file} is not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from None


def _origin(file: Path) -> str:
    """Return where a file lives: its project and its path there, so that every checkout gives the same."""
    folder = file.parent.resolve()
    root = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)
    return f"{project_of(str(root))}:{folder.relative_to(root).as_posix()}" if root else str(folder)


def _publish(
    text: str,
    name: str | None,
    sensitivity: Sensitivity,
    scope: Level | None,
    where: Where,
    common: Common,
    origin: str | None = None,
) -> None:
    level = scope or Level(next(iter(where.fields()), Level.ORGANIZATION))
    answer = common.client.write_knowledge(
        text, name=name, origin=origin, sensitivity=sensitivity, scope=level, **where.for_scope(level)
    )
    counts = ", ".join(f"{len(ids):,} {outcome}" for outcome, ids in answer.items())
    common.report(answer, lambda _: say(f"Passages: {counts}."))
