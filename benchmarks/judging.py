"""Measures the built-in judge with the local embedder. Every pair reaches the judge.

    python benchmarks/judging.py DATA [--half odd] [--wordings FILE] [--show]

DATA holds longmemeval-updates.jsonl (LongMemEval, Wu et al.) and prefeval.jsonl (PrefEval, Amazon Science).
"""

import argparse
import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, pairwise, product
from pathlib import Path
from typing import Any

from slowwave.extract.builtin_judge import judge
from slowwave.records.extraction import Verdict
from slowwave.text.embedding import LocalEmbedder, Vectors
from slowwave.text.memo import clear_memos
from slowwave.text.sentences import own_sentences

WORDINGS = Path(__file__).parent / "wordings.txt"
OUTCOMES = {
    Verdict.SAME: "merged",
    Verdict.CONFLICT: "retired",
    Verdict.UNSURE: "linked",
    Verdict.UNRELATED: "apart",
}
HALVES = {"even": slice(0, None, 2), "odd": slice(1, None, 2), "all": slice(None)}
EFFECTS = ("merged", "retired")
Row = tuple[str, str, tuple[str, ...]]
"""A measure, how one case came out, and its statements."""


@cache
def vector(text: str) -> Vectors:
    return LocalEmbedder().embed([text])[0]


def cosine(first: str, second: str) -> float:
    return float(vector(first) @ vector(second))


def outcome(earlier: str, later: str) -> str:
    """Return what the server does with a pair. It acts on the verdict as it is."""
    return OUTCOMES[judge(earlier, later, cosine(earlier, later))]


def memories(statements: Iterable[str]) -> list[str]:
    """Return the statements that are left when each in turn merges into any earlier one that it can."""
    kept: list[str] = []
    for statement in statements:
        if all(outcome(other, statement) != "merged" for other in kept):
            kept.append(statement)
    return kept


def read_wordings(path: Path) -> list[tuple[str, list[str]]]:
    rows = (line.split(" | ") for line in path.read_text("utf-8").splitlines() if line and line[0] != "#")
    return [(relation, statements) for relation, *statements in rows]


def wordings(path: Path) -> Iterator[Row]:
    for relation, statements in read_wordings(path):
        if relation == "same":
            left = memories(statements)
            yield "Paraphrase groups", "one memory" if len(left) == 1 else "more", tuple(left)
        for pair in pairwise(statements) if relation == "replace" else combinations(statements, 2):
            yield f"Wordings to {relation}", outcome(*pair), pair


def updates(cases: list[dict[str, Any]]) -> Iterator[Row]:
    """The old and the new value are each session's sentence nearest the question and its answer."""
    for case in cases:
        earlier, later = (_statements(case["evidence_sessions"][at]) for at in (0, -1))
        asked = f"{case['question']} {case['answer']}"
        if not (earlier and later):
            continue
        old, new = (max(said, key=lambda text: cosine(asked, text)) for said in (earlier, later))
        if _holds(new, str(case["answer"])) and not _holds(old, str(case["answer"])):
            yield "Updates", outcome(old, new), (old, new)
        for pair in product(earlier, later):
            if pair[0] != old:
                yield "Other statements of those sessions", outcome(*pair), pair


def _statements(session: dict[str, Any]) -> list[str]:
    turns = (turn["content"] for turn in session["turns"] if turn["role"] == "user")
    return [sentence.text for turn in turns for sentence in own_sentences(turn) if sentence.text[-1] != "?"]


def _holds(sentence: str, answer: str) -> bool:
    """Whether the sentence has the answer's numbers, or else half of its words."""
    said, wanted = (set(re.findall(r"\d+|[a-z]{3,}", text.lower())) for text in (sentence, answer))
    numbers = set(filter(str.isdigit, wanted))
    return numbers <= said if numbers else 2 * len(wanted & said) >= len(wanted)


def preferences(cases: list[dict[str, Any]]) -> Iterator[Row]:
    """All the preferences as one user's. Within a topic some do repeat or contradict each other."""
    worst: dict[tuple[str, str], tuple[str, tuple[str, ...]]] = {}
    for one, other in combinations(cases, 2):
        pair = one["preference"], other["preference"]
        topics = "one topic" if one["topic"] == other["topic"] else "different topics"
        result = outcome(*pair)
        yield f"Preference pairs, {topics}", result, pair
        if result in EFFECTS or (topics, pair[0]) not in worst:
            worst[topics, pair[0]] = (result if result in EFFECTS else "kept"), pair
    for (topics, _), (result, statements) in worst.items():
        yield f"Preferences, against all of {topics}", result, statements


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=HALVES, default="all")
    parser.add_argument("--wordings", type=Path, default=WORDINGS)
    parser.add_argument("--show", action="store_true", help="print every case")
    options = parser.parse_args()
    changed, preferred = (
        list(map(json.loads, (options.data / name).read_text("utf-8").splitlines()))[HALVES[options.half]]
        for name in ("longmemeval-updates.jsonl", "prefeval.jsonl")
    )
    counts: dict[str, Counter[str]] = {}
    for measure, result, said in (*wordings(options.wordings), *updates(changed), *preferences(preferred)):
        counts.setdefault(measure, Counter())[result] += 1
        if options.show:
            print(measure, result, *said, sep=" | ")
    for measure, results in counts.items():
        print(
            f"{measure} ({results.total()}):",
            ", ".join(f"{n} {result}" for result, n in results.most_common()),
        )
    print(f"CPU a pair, embedding apart: {_microseconds([case['preference'] for case in preferred]):.0f} µs")


def _microseconds(statements: list[str]) -> float:
    """Each statement is new, and meets its 12 nearest neighbours."""
    pairs = [
        (text + " ", other, cosine(text, other))
        for text in statements
        for other in sorted(statements, key=lambda other: -cosine(text, other))[1:13]
    ]
    clear_memos()
    LocalEmbedder().embed([text for pair in pairs for text in pair[:2]])
    start = time.process_time()
    for pair in pairs:
        judge(*pair)
    return (time.process_time() - start) / len(pairs) * 1e6


if __name__ == "__main__":
    main()
