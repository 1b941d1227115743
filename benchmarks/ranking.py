"""The quality and speed of ranking and the context block, without the store or the server.

    python benchmarks/ranking.py DATA [history] [preferences] [updates] [floor] [speed]

DATA holds locomo.json, prefeval.jsonl, longmemeval-updates.jsonl and coding-prompts.jsonl.
"""

import argparse
import json
import random
import re
import time
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from statistics import mean, median

import numpy as np

from slowwave.records.memory import Evidence, Kind, Link, Memory, Relation
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Session, Turn
from slowwave.search.block import build_block
from slowwave.search.history_index import HistoryIndex
from slowwave.search.memory_index import MemoryIndex
from slowwave.search.ranking import rank
from slowwave.text.embedding import LocalEmbedder
from slowwave.text.sentences import sentences

BUDGET = 1000
TUNING_CONVERSATIONS = (0, 3)
START = datetime(2025, 1, 1, tzinfo=UTC)


class Bench:
    def __init__(self, data, embedder):
        self.data, self.embed, self.embed_query = data, embedder.embed, embedder.embed_query

    def lines(self, name):
        return [json.loads(line) for line in (self.data / f"{name}.jsonl").read_text("utf-8").splitlines()]

    def ask(self, memories, questions, limit=5):
        """For each question, the ids of what one user with these memories recalls."""
        by_id = {memory.id: memory for memory in memories}
        texts = [memory.text for memory in memories]
        index = indexed(by_id, texts, self.embed(texts))
        return [
            [memory.id for memory in rank([index], question, vector, by_id.get, limit)]
            for question, vector in zip(questions, map(self.embed_query, questions), strict=True)
        ]


def indexed(ids, texts, vectors):
    return MemoryIndex(dict(zip(ids, zip(texts, vectors, strict=True), strict=True)))


def memory(id, text, said_at=START, rival=None):
    return Memory(
        id=id,
        kind=Kind.FACT,
        text=text,
        scope=Scope(tenant="default", user="ana"),
        evidence=[Evidence(quote=text, said_at=said_at)],
        links=[Link(id=rival, relation=Relation.POSSIBLE_CONFLICT)] if rival else [],
    )


def locomo_sessions(conversation):
    for key in filter(re.compile(r"session_\d+").fullmatch, conversation):
        at = datetime.strptime(conversation[f"{key}_date_time"] + " +0000", "%I:%M %p on %d %B, %Y %z")
        yield Session(id=key, ended_at=at, turns=[locomo_turn(turn) for turn in conversation[key]])


def locomo_turn(turn):
    caption = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return Turn(id=turn["dia_id"], author=Author.HUMAN, name=turn["speaker"], text=turn["text"] + caption)


def locomo_blocks(bench, sample, budget=BUDGET):
    """For each question of categories 1 to 4: its category, its evidence, and the block."""
    sessions = list(locomo_sessions(sample["conversation"]))
    turns = {turn.id for session in sessions for turn in session.turns}
    past = HistoryIndex(sessions, lambda texts: dict(zip(texts, bench.embed(texts), strict=True)))
    for qa in sample["qa"]:
        evidence = turns.intersection(re.findall(r"D\d+:\d+", " ".join(qa["evidence"])))
        if qa["category"] < 5 and evidence:
            vector = bench.embed_query(qa["question"])
            passages = past.rank(qa["question"], vector, lambda *_: True)
            block = build_block([], [], passages, None, budget)
            yield qa["category"], evidence, block


def history(bench):
    from tokenizers import Tokenizer

    samples = json.loads((bench.data / "locomo.json").read_text("utf-8"))
    rows = [
        (n in TUNING_CONVERSATIONS, *row) for n, s in enumerate(samples) for row in locomo_blocks(bench, s)
    ]

    def recall(label, returned, categories=range(1, 5)):
        chosen = (row for row in rows if row[1] in categories)
        report(
            label,
            [
                (tuning, len(own & {p.turn for p in returned(block)}) / len(own))
                for tuning, _, own, block in chosen
            ],
        )

    recall("evidence recall", lambda block: block.history)
    for category in range(1, 5):
        recall(f"  category {category}", lambda block: block.history, [category])
    tokenizer = Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    sizes = [len(tokenizer.encode(block.context)) for *_, block in rows]
    print(f"  tokens: median {median(sizes):.0f}, most {max(sizes)}")

    def each_dated(block):
        lines = (f"[{p.said_at:%-d %B, %Y}] {p.speaker}: {p.text}" for p in block.history)
        spent = accumulate(len(tokenizer.encode(line)) for line in lines)
        return [passage for passage, total in zip(block.history, spent, strict=True) if total <= BUDGET]

    recall("  when each turn is charged for a date of its own", each_dated)


def preferences(bench):
    """Every third line is one user. The first user is held out, and the other two were for tuning."""
    for label, step in (("one date", timedelta(0)), ("a day apart", timedelta(days=1))):
        found = []
        for offset in range(3):
            lines = bench.lines("prefeval")[offset::3]
            memories = [memory(str(n), line["preference"], START + n * step) for n, line in enumerate(lines)]
            answers = bench.ask(memories, [line["question"] for line in lines])
            found += [(offset > 0, str(n) in ids) for n, ids in enumerate(answers)]
        report(f"right preference in the top 5, {label}", found)


def updates(bench):
    """One user holds every old and new statement. Even lines were for tuning."""
    lines = bench.lines("longmemeval-updates")
    for unit, linked in ((unit, linked) for unit in ("sentence", "turn") for linked in (True, False)):
        memories = [m for n, line in enumerate(lines) for m in update_pair(bench, n, line, unit, linked)]
        answers = bench.ask(memories, [line["question"] for line in lines], limit=10)
        firsts = [next((id for id in ids if id[3:] == str(n)), "") for n, ids in enumerate(answers)]
        label = f"newer first, {unit}s, {'linked' if linked else 'not linked'}"
        report(label, [(n % 2 == 0, id.startswith("new")) for n, id in enumerate(firsts)])


def update_pair(bench, number, line, unit, linked):
    """Each session's sentence or turn that is nearest to the question."""
    sessions = sorted(line["evidence_sessions"], key=lambda session: session["date"])
    for age, other, session in (("old", "new", sessions[0]), ("new", "old", sessions[-1])):
        texts = [turn["content"] for turn in session["turns"]]
        if unit == "sentence":
            texts = [sentence.text for text in texts for sentence in sentences(text)]
        text = texts[np.argmax(bench.embed(texts) @ bench.embed_query(line["question"]))]
        at = datetime.strptime(session["date"] + " +0000", "%Y/%m/%d (%a) %H:%M %z")
        yield memory(f"{age}{number}", text, at, f"{other}{number}" if linked else None)


def floor(bench):
    """Prompts to a coding agent, asked of a user whose memories are about food, travel and the like."""
    prompts = [line["text"][:300] for line in bench.lines("coding-prompts")]
    lines = bench.lines("prefeval")
    for step in (101, 25, 3):
        memories = [memory(str(n), line["preference"]) for n, line in enumerate(lines[::step])]
        empty = [(n < 200, not ids) for n, ids in enumerate(bench.ask(memories, prompts))]
        report(f"unrelated prompts that get nothing, of {len(memories)} memories", empty)


def speed(bench):
    """Memories are real preferences with a number of their own, and their vectors with noise."""
    lines = bench.lines("prefeval")
    questions = [line["question"] for line in lines[:200]]
    asked = list(zip(questions, map(bench.embed_query, questions), strict=True))
    real = bench.embed([line["preference"] for line in lines])
    for count in (500, 50_000, 100_000):
        picks = random.Random(0).choices(range(len(lines)), k=count)
        texts = [f"{lines[pick]['preference']} Note {n}." for n, pick in enumerate(picks)]
        by_id = {f"{n:012x}": memory(f"{n:012x}", text) for n, text in enumerate(texts)}
        vectors = real[picks] + 0.03 * np.random.default_rng(0).standard_normal((count, real.shape[1]), "f")
        index, times = indexed(by_id, texts, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)), []
        for question, vector in asked:
            start = time.process_time()
            build_block([], rank([index], question, vector, by_id.get, 20), [], None, BUDGET)
            times.append(1000 * (time.process_time() - start))
        p50, p95 = np.percentile(times[1:], [50, 95])
        print(f"{count} memories, CPU ms: first {times[0]:.0f}, p50 {p50:.2f}, p95 {p95:.2f}")


def report(label, results):
    """Takes pairs of whether a case was used for tuning, and its score."""
    parts = {"tuning": (True,), "held out": (False,), "all": (True, False)}
    shares = {
        part: mean(float(s) for tuning, s in results if tuning in kinds) for part, kinds in parts.items()
    }
    print(f"{label}: " + ", ".join(f"{part} {share:.1%}" for part, share in shares.items()))


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (history, preferences, updates, floor, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(measures)}; all by default")
    arguments = parser.parse_args()
    bench = Bench(arguments.data, LocalEmbedder())
    for name in arguments.measures or measures:
        measures[name](bench)
