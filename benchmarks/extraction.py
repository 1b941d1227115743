"""Measures what the built-in extractor keeps.

    python -m benchmarks.extraction DATA [--half tune|report|all] [--show]

DATA holds coding-prompts.jsonl, prefeval.jsonl and msc.jsonl. Each prompt, preference or turn is one session.
The classifiers are tuned on the first, third, fifth... line of each file, and reported on the others.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from slowwave.extract.builtin import PASSING, BuiltinExtractor
from slowwave.records.extraction import PendingSession
from slowwave.records.session import Author, Session, Turn
from slowwave.text.sentences import own_sentences
from training.extractor import HELD_OUT
from training.recipe import labelled

HALVES = {"tune": slice(0, None, 2), "report": slice(1, None, 2), "all": slice(None)}


def memories(extractor, texts):
    """Return the candidates of each text, tentative ones included."""
    sessions = [
        Session(id=str(n), tenant="acme", user="ana", turns=[Turn(id="1", author=Author.HUMAN, text=text)])
        for n, text in enumerate(texts)
    ]
    pending = [PendingSession(key=session.id, session=session) for session in sessions]
    return [extraction.candidates for extraction in extractor.extract(pending)]


def rows(data, name, half):
    lines = (data / f"{name}.jsonl").read_text("utf-8").split("\n")
    return [json.loads(line) for line in lines[HALVES[half]] if line]


def share(part, whole):
    return f"{part}/{whole} ({part / max(whole, 1):.1%})"


def coding_prompts(extractor, texts, show):
    kept = [found for found in memories(extractor, texts) if found]
    print("Coding prompts kept:", share(len(kept), len(texts)))
    for memory in (memory for found in kept for memory in found if show):
        print(f"  {memory.kind}: {memory.text}")


def preferences(extractor, texts):
    print("PrefEval preferences found:", share(sum(map(bool, memories(extractor, texts))), len(texts)))


def msc(extractor, turns):
    kept = memories(extractor, [turn["text"] for turn in turns])
    right = sum(bool(found and turn["fact"]) for turn, found in zip(turns, kept, strict=True))
    print("MSC precision:", share(right, sum(map(bool, kept))))
    print("MSC recall:", share(right, sum(bool(turn["fact"]) for turn in turns)))


def held_out(extractor, pairs, show):
    kept, total = Counter(), Counter()
    for (text, label), found in zip(pairs, memories(extractor, [text for text, _ in pairs]), strict=True):
        kept[label] += bool(found)
        total[label] += 1
        if show and bool(found) == (label in PASSING):
            print(f"  wrong on {label}: {text}")
    for label in total:
        print(f"Model-labelled {label} kept:", share(kept[label], total[label]))


def speed(extractor, name, texts):
    start = time.process_time()
    memories(extractor, texts)
    seconds = time.process_time() - start
    print(f"{name} sentences a CPU-second: {sum(len(own_sentences(text)) for text in texts) / seconds:.0f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=HALVES, default="report")
    parser.add_argument("--show", action="store_true", help="list kept coding prompts and held-out mistakes")
    args = parser.parse_args()
    extractor = BuiltinExtractor()
    prompts = [row["text"] for row in rows(args.data, "coding-prompts", args.half)]
    turns = [turn for row in rows(args.data, "msc", args.half) for turn in row["turns"]]
    coding_prompts(extractor, prompts, args.show)
    preferences(extractor, [row["preference"] for row in rows(args.data, "prefeval", args.half)])
    msc(extractor, turns)
    held_out(extractor, labelled(HELD_OUT)[HALVES[args.half]], args.show)
    speed(extractor, "Coding", prompts)
    speed(extractor, "MSC", [turn["text"] for turn in turns])


if __name__ == "__main__":
    main()
