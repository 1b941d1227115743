"""Runs Slowwave and its peers on whole histories, with a model whose replies are files, and scores what they keep.

    python -m benchmarks.usefulness DATA REPLIES [--record] [--only SET...] [--systems NAME...]

Each request appears in REPLIES/SET as NAME.request. With --record the run waits for NAME.reply to be written.
Without, it replays the replies that are there. Kept items are rated as rating.py describes.
"""

import argparse
import sys
from collections import Counter
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from benchmarks import datasets
from benchmarks.datasets import lines, locomo
from benchmarks.peers.environment import FOLDER
from benchmarks.usefulness.histories import SYSTEMS, history
from benchmarks.usefulness.rating import rate
from benchmarks.usefulness.store import KEPT, Store

PAIRS_A_USER = 50
QUESTIONS_A_USER = 10


def locomo_cost(store, options):
    """Report the tokens of LoCoMo's first two conversations as a backlog."""
    sessions = [session for session, _ in locomo(options.data)]
    first = list(dict.fromkeys(session["user"] for session in sessions))[:2]
    sessions = [session for session in sessions if session["user"] in first]
    store.consolidate(store.file(sessions), len(sessions))


def fresh_updates(store, options):
    """Report the updates applied and the true memories retired, with all earlier messages stored first."""
    pairs = lines(datasets.SETS / "updates.jsonl")
    for side, month in (("earlier", 1), ("later", 3)):
        sessions = [
            chat(f"{side}-{n}", f"u{n // PAIRS_A_USER}", f"2026-0{month}-10T10:00:00Z", [said(pair[side])])
            for n, pair in enumerate(pairs)
        ]
        store.consolidate(store.file(sessions), len(sessions))
    memories, counts = store.memories(*KEPT, "superseded"), Counter()
    for n, pair in enumerate(pairs):
        earlier, later = (of_session(memories, f"{side}-{n}") for side in ("earlier", "later"))
        retired = [memory for memory in earlier + later if memory["status"] == "superseded"]
        if pair["relation"] == "replaces":
            in_review = {link["id"] for m in later if m["status"] == "pending" for link in m["links"]}
            result = (
                "applied"
                if retired
                else "left to review"
                if in_review & {m["id"] for m in earlier}
                else "missed"
            )
            result = result if earlier and later else "one side not kept"
            counts["updates " + result] += 1
        else:
            result = "retired" if retired else "applied"
            counts.update({"true memories": len(earlier + later), "true memories retired": len(retired)})
        if options.show and result != "applied":
            print(f"  {result}:", pair, [(m["status"], m["text"]) for m in earlier + later])
    print(" ", dict(sorted(counts.items())))


def longmemeval(store, options):
    """Report the updates applied. A rater says which memories hold the old value (old) and the new one (new)."""
    questions = lines(options.data / "longmemeval-updates.jsonl")
    sessions = [
        chat(f"{n}-{k}", f"u{n // QUESTIONS_A_USER}", longmemeval_time(part["date"]), part["turns"])
        for n, question in enumerate(questions)
        for k, part in enumerate(question["evidence_sessions"])
    ]
    store.consolidate(store.file(sessions), len(sessions))
    memories = store.memories(*KEPT, "superseded")
    owners, wanted = [f"Question {n}: {q['question']}" for n, q in enumerate(questions)], {}
    for owner, question in zip(owners, questions, strict=True):
        parts = question["evidence_sessions"]
        before, after = (
            " ".join(turn["content"] for turn in part["turns"]) for part in (parts[0], parts[-1])
        )
        wanted[owner] = {
            "old": f"What this says on it, if it is outdated by the next: {before}",
            "new": f"What this says on it: {after}",
        }
    items = [
        (owners[int(memory["evidence"][0]["session"].partition("-")[0])], memory["text"])
        for memory in memories
    ]
    if (ratings := rate(options.replies / "ratings", "longmemeval", items, wanted)) is None:
        return
    counts = Counter()
    for owner in owners:
        own = [(m, ids) for m, (of, _), (_, ids) in zip(memories, items, ratings, strict=True) if of == owner]
        old, new = ([m for m, ids in own if side in ids] for side in ("old", "new"))
        others = [m for m, ids in own if "old" not in ids]
        counts.update(
            {"true memories": len(others), "true memories retired": len(of_status(others, "superseded"))}
        )
        applied = of_status(old, "superseded") == old and not of_status(new, "superseded")
        result = "no pair kept" if not (old and new) else "applied" if applied else "missed"
        counts["updates " + result] += 1
        if options.show and (result != "applied" or of_status(others, "superseded")):
            print(f"  {result}:", owner, [(m["status"], m["text"], ids) for m, ids in own])
    print(" ", dict(sorted(counts.items())))


def rewordings(store, options):
    """Report how many faithful and subtly false rewordings `propose` keeps as they are worded."""
    rows = lines(datasets.SETS / "rewordings.jsonl")
    sessions = [
        chat(str(n), f"u{n // PAIRS_A_USER}", "2026-03-01T10:00:00Z", row["messages"])
        for n, row in enumerate(rows)
    ]
    store.run("ingest", store.file(sessions))
    candidates = [
        {"session": str(n), "kind": row["kind"], "text": row["text"]}
        | {
            "evidence": [
                {"turn": str(k), "quote": message["content"]} for k, message in enumerate(row["messages"])
            ]
        }
        for n, row in enumerate(rows)
    ]
    results, counts = store.run("propose", store.file(candidates))["results"], Counter()
    for row, result in zip(rows, results, strict=True):
        outcome = " ".join(filter(None, (result["outcome"], result["reason"])))
        counts["faithful" if row["faithful"] else "false", outcome] += 1
        if options.show and row["faithful"] != (result["outcome"] == "published"):
            print(f"  {outcome}:", row)
    for (label, outcome), count in sorted(counts.items()):
        print(f"  {label}: {count} {outcome}")


def chat(id, user, ended_at, messages):
    return {"id": id, "user": user, "ended_at": ended_at, "messages": messages}


def said(text):
    return {"role": "user", "content": text}


def longmemeval_time(date):
    return datetime.strptime(date, "%Y/%m/%d (%a) %H:%M").replace(tzinfo=UTC).isoformat()


def of_session(memories, session):
    return [memory for memory in memories if memory["evidence"][0]["session"] == session]


def of_status(memories, status):
    return [memory for memory in memories if memory["status"] == status]


def in_new_store(name, measure, options):
    with Store(options, None if options.systems == ["keyless"] else options.replies / name) as store:
        measure(store, options)


HISTORIES = ("minsky.jsonl", "packmind", "support.jsonl", "analyst.jsonl")
MEASURES = {
    "locomo": locomo_cost,
    "updates": fresh_updates,
    "longmemeval": longmemeval,
    "rewordings": rewordings,
}
SETS = {Path(file).stem: partial(history, file) for file in HISTORIES}
SETS |= {name: partial(in_new_store, name, measure) for name, measure in MEASURES.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--only", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--record", action="store_true", help="wait for replies that are missing")
    parser.add_argument("--relay", type=Path, help="the endpoint's script; default: DATA/../tools/relay.py")
    parser.add_argument("--api-base", help="an OpenAI-compatible endpoint to use in place of the relay")
    parser.add_argument(
        "--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS, help="keyless uses no model"
    )
    parser.add_argument("--environment", type=Path, default=FOLDER, help="where the peers are installed")
    parser.add_argument("--show", action="store_true", help="print what was missed")
    options = parser.parse_args()
    options.relay = options.relay or options.data.parent / "tools" / "relay.py"
    options.replies.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(line_buffering=True)
    for name in options.only:
        print(name)
        SETS[name](options)


main()
