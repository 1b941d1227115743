"""Prompt tokens and CPU time that the model extractor spends on a LoCoMo session (Maharana et al.).

    python -m benchmarks.model_cost DATA/locomo.json

A scripted model answers at once, and its CPU time is counted too. The judge is asked about the set's own observations,
paired as reconciliation pairs them. Tokens are SmolLM2's, on the messages and the compact reply schema.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from slowwave.embedding import LocalEmbedder
from slowwave.extract.model import ModelExtractor
from slowwave.records.extraction import Budget, Pair, Unread
from slowwave.records.session import Author, Session, Turn
from slowwave.rules.supersession import worth_judging
from slowwave.service.reconcile import NEAREST
from tests.scripted_model import Request, ScriptedModel, memory


def sessions(sample: dict[str, Any], both_human: bool) -> Iterator[Unread]:
    talk, user = sample["conversation"], sample["sample_id"]
    for id in (key for key, turns in talk.items() if isinstance(turns, list)):
        turns = [
            Turn(
                id=turn["dia_id"],
                author=Author.HUMAN
                if both_human or turn["speaker"] == talk["speaker_a"]
                else Author.ASSISTANT,
                name=turn["speaker"],
                text=turn["text"],
            )
            for turn in talk[id]
        ]
        yield Unread(key=f"{user} {id}", session=Session(id=id, user=user, turns=turns))


def pairs(sample: dict[str, Any], both_human: bool) -> Iterator[tuple[int, Pair]]:
    """Each with the index of the session that raises it."""
    talk = sample["conversation"]
    for speaker in (talk["speaker_a"], talk["speaker_b"])[: 1 + both_human]:
        observed = enumerate(sample["observation"].values())
        facts = [(at, fact[0]) for at, found in observed for fact in found.get(speaker, [])]
        vectors = LocalEmbedder().embed([text for _, text in facts])
        for new, (at, text) in enumerate(facts):
            cosines = vectors[:new] @ vectors[new]
            for old in np.argsort(-cosines)[:NEAREST]:
                if worth_judging(text, facts[old][1], float(cosines[old])):
                    yield (
                        at,
                        Pair(
                            id=f"{speaker} {new} {old}",
                            shelf=sample["sample_id"],
                            first=text,
                            second=facts[old][1],
                        ),
                    )


def tokens(requests: list[Request], tokenizer: Tokenizer) -> tuple[int, int]:
    """In all, and in the fixed opening that a provider can cache."""
    fixed = varying = 0
    for request in requests:
        system, user = (message["content"] for message in request.body["messages"])
        schema = json.dumps(request.body["response_format"]["json_schema"]["schema"], separators=(",", ":"))
        fixed += len(tokenizer.encode(system + schema))
        varying += len(tokenizer.encode(user))
    return fixed + varying, fixed


def measure(samples: list[dict[str, Any]], both_human: bool, tokenizer: Tokenizer) -> None:
    unread = [one for sample in samples for one in sessions(sample, both_human)]
    raised = [(at, pair) for sample in samples for at, pair in pairs(sample, both_human)]
    by_session = [[pair for at, pair in raised if at == index] for index in sorted({at for at, _ in raised})]
    modes = {
        "as a backlog": ([unread], [[pair for _, pair in raised]]),
        "one at a time": ([[one] for one in unread], by_session),
    }
    for mode, (batches, questions) in modes.items():
        with ScriptedModel(lambda lines: [memory(line.text, line.number) for line in lines[::6]]) as model:
            extractor = ModelExtractor(model.settings(), Budget())
            extractor.extract(unread[:1])
            model.requests.clear()
            start = time.process_time()
            for batch in batches:
                extractor.extract(batch)
            for asked in questions:
                extractor.judge(asked)
            cpu = (time.process_time() - start) * 1000
        total, cacheable = tokens(model.requests, tokenizer)
        figures = {
            "prompt tokens": total,
            "for judging": tokens(model.judgings, tokenizer)[0],
            "cacheable": cacheable,
            "pairs": len(raised),
            "calls": len(model.requests),
            "CPU ms": cpu,
        }
        print(
            f"{'Both speakers human' if both_human else 'User and assistant'}, {mode}:",
            ", ".join(f"{value / len(unread):.1f} {name}" for name, value in figures.items()),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--only", help="one conversation, such as conv-26")
    options = parser.parse_args()
    samples = [
        s for s in json.loads(options.locomo.read_text("utf-8")) if options.only in (None, s["sample_id"])
    ]
    tokenizer = Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    for both_human in (True, False):
        measure(samples, both_human, tokenizer)


if __name__ == "__main__":
    main()
