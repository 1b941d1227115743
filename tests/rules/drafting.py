"""Builds a session and proposes a candidate against it."""

from slowwave.records.candidate import Candidate, Reason
from slowwave.records.extraction import Answer
from slowwave.records.session import Session
from slowwave.rules.dialogue import Dialogue
from slowwave.rules.routing import route
from slowwave.rules.validation import draft, ground, in_own_words

CONFIRMED = Answer(id="", confirmed=True)


def call(name, arguments, result="", failed=False):
    return {"author": "tool", "name": name, "arguments": arguments, "text": result, "failed": failed}


def session(*turns, **context):
    """A turn is the person's text, (author, text), (author, text, name) or a `call`."""
    rows = [("human", turn) if isinstance(turn, str) else turn for turn in turns]
    rows = [
        row if isinstance(row, dict) else dict(zip(("author", "text", "name"), row, strict=False))
        for row in rows
    ]
    fields = {"id": "s1", "tenant": "acme", "user": "ana", "ended_at": "2023-05-24T10:00:00Z"} | context
    return Session(turns=[row | {"id": str(at)} for at, row in enumerate(rows)], **fields)


def propose(said, text=None, *, quote=None, turns=(-1,), kind="fact", check=None, **fields):
    """Cites the last turn whole, and repeats it, unless told otherwise. `check` is a model's answer."""
    held = session(said) if isinstance(said, str) else said
    cited = [held.turns[at] for at in turns]
    evidence = [{"turn": turn.id, "quote": quote or turn.arguments or turn.text} for turn in cited]
    rules = {name: fields.pop(name) for name in ("policy", "source", "is_editor") if name in fields}
    text = text or evidence[-1]["quote"]
    result = ground(
        Candidate(session=held.id, kind=kind, text=text, evidence=evidence, pin="pin1", **fields),
        Dialogue(held),
    )
    for step in (
        lambda statement: statement if check else in_own_words(statement),
        lambda statement: draft(statement, check),
        lambda memory: route(memory, checked=check and check.labels, **rules),
    ):
        result = result if isinstance(result, Reason) else step(result)
    return result


def table(rows):
    """Lines of cells that ` | ` separates."""
    cells = [tuple(line.strip().split(" | ")) for line in rows.strip().splitlines()]
    return [row if len(row) > 1 else row[0] for row in cells]
