"""What validation costs: how many correct candidates it rejects, and how many it turns back into the quote.

    python benchmarks/validation.py DATA [--half tune|report] [--show REASON]

DATA holds locomo.json (Maharana et al.), msc.jsonl (Xu, Szlam and Weston) and prefeval.jsonl (Zhao et al.).
LoCoMo's observations were written by a model and MSC's facts by crowdworkers; each cites a whole turn.
PrefEval's preferences are put in the third person by rule.
"""

import argparse
import json
import re
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from slowwave.records.candidate import Candidate, Citation, Reason
from slowwave.records.memory import Kind, Status
from slowwave.records.session import Author, Session, Turn
from slowwave.rules.validation import validate


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def candidate(text, turns):
    evidence = [Citation(turn=turn.id, quote=turn.text) for turn in turns]
    return Candidate(session="s", kind=Kind.FACT, text=text, evidence=evidence)


def seen_by(speaker, turns):
    """The other person takes the assistant's place."""
    own = [
        Turn(id=name, author=Author.HUMAN if who == speaker else Author.ASSISTANT, text=text)
        for name, who, text in turns
    ]
    return Session(id="s", tenant="t", user=speaker, turns=own)


def locomo(data):
    for sample in json.loads((data / "locomo.json").read_text(encoding="utf-8")):
        for key, observations in sample["observation"].items():
            name = key.removesuffix("_observation")
            turns = [
                Turn(id=turn["dia_id"], author=Author.HUMAN, name=turn["speaker"], text=turn["text"])
                for turn in sample["conversation"][name]
            ]
            when = sample["conversation"][f"{name}_date_time"]
            at = datetime.strptime(when, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            facts = [
                (text, re.findall(r"D\d+:\d+", str(ids)))
                for own in observations.values()
                for text, ids in own
            ]
            session = Session(id="s", tenant="t", user="pair", turns=turns, ended_at=at)
            yield (
                session,
                [candidate(text, [turn for turn in turns if turn.id in ids]) for text, ids in facts],
            )


def msc(data):
    for dialogue in lines(data / "msc.jsonl"):
        turns = [(str(index), turn["speaker"], turn["text"]) for index, turn in enumerate(dialogue["turns"])]
        for speaker in ("bot_0", "bot_1"):
            session = seen_by(speaker, turns)
            facts = zip(session.turns, (turn["fact"] for turn in dialogue["turns"]), strict=True)
            yield (
                session,
                [candidate(fact, [turn]) for turn, fact in facts if fact and turn.author is Author.HUMAN],
            )


def third_person(text):
    forms = {
        "am": "is",
        "have": "has",
        "don't": "doesn't",
        "do": "does",
        "can't": "can't",
        "cannot": "cannot",
    }
    text = text.replace("’", "'").replace("I'm", "I am")
    opening = r"^I ((?:\w+ly |only |always |never )?)([\w']+)"
    text = re.sub(opening, lambda match: f"The user {match[1]}{forms.get(match[2], match[2] + 's')}", text)
    return re.sub(
        r"\b(?:I|my|me)\b", lambda match: {"I": "they", "my": "their", "me": "them"}[match[0]], text
    )


def prefeval(data):
    for row in lines(data / "prefeval.jsonl"):
        said = row["preference"].strip('"')
        session = seen_by("ana", [("0", "ana", said)])
        yield session, [candidate(third_person(said), session.turns)]


def outcome(proposed, result):
    if isinstance(result, Reason):
        return result.value
    return "kept" if result.text == " ".join(proposed.text.split()) else "quoted"


def measure(sessions, show=None):
    counts, started = Counter(), time.process_time()
    for session, candidates in sessions:
        for proposed in candidates:
            result = validate(proposed, session)
            labels = [outcome(proposed, result)]
            labels += ["queued"] if not isinstance(result, Reason) and result.status is Status.PENDING else []
            counts.update(labels)
            if show and set(labels) & set(show.split(",")):
                print(*labels, "|", proposed.text, "<=", *(one.quote for one in proposed.evidence))
    spent = time.process_time() - started
    total = sum(len(candidates) for _, candidates in sessions)
    reasons = {reason.value: counts[reason.value] for reason in Reason if counts[reason.value]}
    shares = {name: counts[name] / total for name in ("kept", "quoted", "queued")}
    return {
        "candidates": total,
        **{name: round(share, 3) for name, share in shares.items()},
        "rejected": round(sum(reasons.values()) / total, 3),
        "reasons": reasons,
        "cpu_ms_a_session": round(1000 * spent / len(sessions), 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=("tune", "report"), default="report")
    parser.add_argument("--show", help="print the candidates with these outcomes, separated by commas")
    arguments = parser.parse_args()
    for read in (locomo, msc, prefeval):
        sessions = list(read(arguments.data))
        middle = len(sessions) // 2
        half = sessions[:middle] if arguments.half == "tune" else sessions[middle:]
        print(read.__name__, json.dumps(measure(half, arguments.show)))


if __name__ == "__main__":
    main()
