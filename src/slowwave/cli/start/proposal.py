"""A proposal with its evidence, as text."""

from slowwave.cli.output import minute, pairs_of, say, scope_of, source_of, table
from slowwave.client import Json
from slowwave.records.reasons import BEARINGS, EXPLANATIONS
from slowwave.text.plural import plural

_CHANGES = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
_MARKS = {None: "{}", "cited": "»{}«", "pasted": "[pasted: {}]"}


def support_of(support: Json) -> str:
    if not support["sessions"]:
        return "written"
    gained = f", {support['gained']} since its rejection" if support["gained"] else ""
    return (
        f"{plural(support['sessions'], 'session')}, {plural(support['people'], 'person', 'people')}{gained}"
    )


def relation_of(rival: Json) -> str:
    """Say how a proposal bears on a rival, as in "may contradict canonical"."""
    what = "canonical" if rival["canonical"] else "memory" if rival["status"] == "active" else "proposal"
    return f"{BEARINGS[rival['relation']]} {what}"


def diff_of(changes: list[Json]) -> str:
    return "".join(_CHANGES[change["kind"]].format(change["text"]) for change in changes)


def show_proposal(detail: Json) -> None:
    memory = detail["memory"]
    say(memory["text"], "")
    facts = [
        ("Id", f"{memory['id']}@{memory['version']}"),
        ("Status", f"{memory['status']} {memory['kind']}, {memory['sensitivity']}"),
        ("Basis", memory["attribution"] or memory["basis"]),
        ("Metadata", pairs_of(memory)),
        ("Category", memory["category"]),
        ("Reaches", scope_of(memory["scope"])),
        ("Held because", EXPLANATIONS.get(memory["held"])),
        ("Support", support_of(detail["backing"])),
        ("Replaces", memory["replaces"] and f"{memory['replaces']}: {diff_of(detail['diff'])}"),
        *(
            (relation_of(rival).capitalize(), f"{rival['id']} ({scope_of(rival['scope'])}): {rival['text']}")
            for rival in detail["rivals"]
            if rival["id"] != memory["replaces"]
        ),
        *(
            (e["action"].capitalize(), f"{minute(e['at'])} by {e['actor']} {e['reason'] or ''}")
            for e in memory["events"]
        ),
    ]
    table((label, value) for label, value in facts if value)
    for excerpt in detail["excerpts"]:
        _show_excerpt(excerpt)


def _show_excerpt(excerpt: Json) -> None:
    piece = excerpt["evidence"]
    say("", f"{source_of(piece)}, {minute(piece['said_at'])}")
    quote = f"»{piece['quote']}«" if piece["quote"] else "(private or forgotten)"
    table([(_author(turn), _words(turn)) for turn in excerpt["turns"]] or [(quote,)], indent="  ")


def _author(turn: Json) -> str:
    return "human" if turn["author"] == "human" else f"{turn['author']} (untrusted)"


def _words(turn: Json) -> str:
    words = (_MARKS[part["mark"]].format(part["text"]) for part in turn["parts"])
    return "".join(words) if turn["parts"] else "(above your ceiling)"
