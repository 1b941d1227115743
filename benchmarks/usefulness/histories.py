"""How many of a history's wanted memories each system finds, and how much of what it keeps is useful."""

import json
from collections import Counter
from pathlib import Path

from benchmarks.datasets import lines, sessions_in
from benchmarks.usefulness.delivery import delivered
from benchmarks.usefulness.peers import kept_by
from benchmarks.usefulness.rating import rate
from benchmarks.usefulness.store import KEPT, Store

SYSTEMS = ("Slowwave", "keyless", "Mem0", "LangMem")


def history(file, options):
    """Run each system on a history, have all their items rated on one sheet, and print their scores."""
    path, name = options.data / "histories" / file, Path(file).stem
    sessions = sessions_in(path)
    users = {session.id: session.user or "dev" for session in sessions}
    rows = dict(enumerate(lines(options.data / "histories" / "wanted.jsonl")))
    rows = {f"w{number}": row for number, row in rows.items() if row["history"] == name}
    wanted, items, memories = {}, {}, {}
    for id, row in rows.items():
        wanted.setdefault(f"{name}, {users[row['session']]}", {})[id] = row["memory"]
    for system in options.systems:
        print(f" {system}")
        replies = options.replies / (name if system == "Slowwave" else f"{name}-{system}")
        if system in ("Mem0", "LangMem"):
            kept = kept_by(system, sessions, options, replies)
        else:
            with Store(options, replies if system == "Slowwave" else None) as store:
                store.consolidate(path, len(sessions), "--user", "dev")
                memories[system] = store.memories(*KEPT, tenants={s.tenant or "default" for s in sessions})
            kept = [(users[memory["evidence"][0]["session"]], memory["text"]) for memory in memories[system]]
        Path(f"{replies}.kept.json").write_text(json.dumps(memories.get(system, kept)))
        items[system] = [(f"{name}, {user}", text) for user, text in kept]
    mixed = [item for own in items.values() for item in own]
    if (ratings := rate(options.replies / "ratings", name, mixed, wanted)) is None:
        return
    rating_of = dict(zip(mixed, ratings, strict=True))
    for system, own in items.items():
        ratings = [rating_of[item] for item in own]
        print(f" {system}, in {sum(len(text) for _, text in own):,} characters")
        _print_scores(ratings, rows, options.show)
        if system in memories:
            for status in KEPT:
                pairs = zip(ratings, memories[system], strict=True)
                letters = Counter(letter for (letter, _), memory in pairs if memory["status"] == status)
                print(f"  {status}: {letters['U']} useful of {letters.total()}")
            delivered(sessions, memories[system], ratings, rows, options.show)


def _print_scores(ratings, rows, show):
    found = {id for _, ids in ratings for id in ids} & rows.keys()
    outright = {id for id, row in rows.items() if row["origin"] == "said outright"}
    letters = Counter(letter for letter, _ in ratings)
    print(
        f"  found {len(found)} of {len(rows)} wanted, and {len(found & outright)} of {len(outright)} said outright"
    )
    print(f"  kept {letters.total()}: {letters['U']} useful, {letters['J']} junk, {letters['X']} unclear")
    for id in sorted(rows.keys() - found) if show else ():
        print("  missed:", rows[id]["memory"])
