"""Builds a session and proposes a candidate against it."""

from slowwave.records.candidate import Candidate
from slowwave.records.session import Session
from slowwave.rules.validation import validate


def session(*turns, **context):
    """A turn is the person's text, or (author, text), or (author, text, name)."""
    rows = [("human", turn) if isinstance(turn, str) else turn for turn in turns]
    fields = {"id": "s1", "tenant": "acme", "user": "ana", "ended_at": "2023-05-24T10:00:00Z"} | context
    keys = ("author", "text", "name")
    return Session(
        turns=[dict(zip(keys, row, strict=False), id=str(at)) for at, row in enumerate(rows)], **fields
    )


def propose(said, text=None, *, quote=None, turns=(-1,), kind="fact", scope="user", tentative=False, **rules):
    """Cites the last turn whole, and repeats it, unless told otherwise."""
    held = session(said) if isinstance(said, str) else said
    evidence = [{"turn": held.turns[at].id, "quote": quote or held.turns[at].text} for at in turns]
    candidate = Candidate(
        session=held.id,
        kind=kind,
        text=text or evidence[-1]["quote"],
        scope=scope,
        evidence=evidence,
        tentative=tentative,
        pin="pin1",
    )
    return validate(candidate, held, **rules)


def table(rows):
    """Lines of cells that ` | ` separates."""
    cells = [tuple(line.strip().split(" | ")) for line in rows.strip().splitlines()]
    return [row if len(row) > 1 else row[0] for row in cells]
