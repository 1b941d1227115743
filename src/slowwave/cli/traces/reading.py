"""Commands that read traces."""

import sys
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten

from slowwave.cli.options import Common, Where
from slowwave.cli.output import progress, say, table, warn
from slowwave.client import Json
from slowwave.client.api import given
from slowwave.errors import Usage
from slowwave.pipeline.mapping import Origin
from slowwave.pipeline.pull import (
    Pulled,
    local_config,
    origins_of,
    pull,
    pull_sources,
    read_all,
    sessions_among,
)
from slowwave.records.session import Author, Problem, Session, Turn
from slowwave.text.plural import plural
from slowwave.text.redaction import redact

_ERRORS_SHOWN = 20
_SKIPS_SHOWN = 3
"""A coding agent keeps many other files beside its transcripts."""


def inspect(*paths: Path, where: Where = Where(), common: Common = Common()) -> None:
    """Show traces as they are read, with secrets redacted. Stores nothing.

    Parameters
    ----------
    paths
        Trace files or folders.
    """
    if not paths:
        raise Usage("Name a trace file or folder.")
    found = (item for origin in origins(paths, where, common) for item in read_all(origin))
    problems: list[Problem] = []
    sessions = map(_redacted, sessions_among(found, problems))
    if common.json:
        # Sessions are printed as they are read, so that a large folder needs little memory.
        print('{"sessions": [', end="")
        for number, session in enumerate(sessions):
            print(("," if number else "") + session.model_dump_json(ensure_ascii=True), end="")
        print(f'], "problems": [{",".join(p.model_dump_json(ensure_ascii=True) for p in problems)}]}}')
    else:
        shown = 0
        for session in sessions:
            _show(session)
            shown += 1
        warn(f"Found {plural(shown, 'session')}.")
    finish(Pulled(problems=problems))


def ingest(*paths: Path, where: Where = Where(), common: Common = Common()) -> None:
    """Store sessions. Extracts nothing.

    Parameters
    ----------
    paths
        Trace files or folders. Default: the configured sources.
    """
    pulled = pull_with_progress(paths, where, common)
    common.report(pulled.model_dump(mode="json"), show_pulled)
    finish(pulled)


def origins(paths: Sequence[Path], where: Where, common: Common) -> list[Origin]:
    defaults = given(**where.fields()) | {"tenant": common.tenant}
    return origins_of(local_config(common.client), paths, defaults)


def pull_with_progress(paths: Sequence[Path], where: Where, common: Common) -> Pulled:
    with progress() as update:

        def watch(pulled: Pulled) -> None:
            update(f"Reading: {plural(pulled.files, 'file')}, {plural(pulled.stored, 'session')} stored")

        if not paths:
            return pull_sources(common.client, watch)
        pulled = pull(common.client, origins(paths, where, common), watch)
    if pulled == Pulled():
        warn(f"There is no file in {', '.join(map(str, paths))}.")
    return pulled


def show_pulled(pulled: Json) -> None:
    line = (
        f"Read {plural(pulled['files'], 'file')}: {plural(pulled['stored'], 'session')} with new turns, "
        f"{pulled['unchanged']:,} unchanged."
    )
    if pulled["unchanged_files"]:
        line += f" {plural(pulled['unchanged_files'], 'file')} had not changed."
    say(line)


def finish(pulled: Pulled, *, failed: bool = False) -> None:
    """Say what was not read, and exit with 1 if that, or anything else, is a failure."""
    for skipped, label, most in ((False, "Error:", _ERRORS_SHOWN), (True, "Skipped", _SKIPS_SHOWN)):
        problems = [problem for problem in pulled.problems if problem.skipped == skipped]
        for problem in problems[:most]:
            warn(f"{label} {problem}")
        if len(problems) > most:
            warn(f"... and {len(problems) - most:,} more, which --json lists.")
    if pulled.busy_files:
        warn(
            f"{plural(pulled.busy_files, 'file')} changed too recently to count as finished. "
            "Run again in a few minutes, or name the files themselves."
        )
    if pulled.silenced:
        warn(
            f"{plural(pulled.silenced, 'turn was', 'turns were')} not stored, as maybe said during a pause or "
            "before an erasure. A turn with a later time of its own is stored."
        )
    if pulled.unowned:
        warn(
            f"{plural(pulled.unowned, 'session')} named no user or no tenant, and will wait. "
            "Name the files again with --user NAME, mend the source's mapping, or use `slowwave sessions assign`."
        )
    if failed or pulled.failed:
        sys.exit(1)


def _redacted(session: Session) -> Session:
    for turn in session.turns:
        turn.text = redact(turn.text)
    session.metadata = {name: redact(value) for name, value in session.metadata.items()}
    return session


def _summary(turn: Turn) -> str:
    if turn.author is not Author.TOOL:
        return turn.text
    return " ".join(filter(None, [turn.name, "(failed)" if turn.failed else None, turn.arguments]))


def _show(session: Session) -> None:
    context = [
        session.format,
        f"user {session.user or 'unknown'}",
        session.project and f"project {session.project}",
    ]
    say(f"{session.id}  ({', '.join(filter(None, context))})")
    shown = [turn for turn in session.turns if turn.author is not Author.INJECTED]
    table(((turn.author, shorten(_summary(turn)[:400], 100)) for turn in shown), indent="  ")
    say(f"  and {plural(len(session.turns) - len(shown), 'injected turn')}", "")
