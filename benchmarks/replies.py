"""How a model that cannot be called from here reads the extraction prompt, and what validation makes of it.

    python -m benchmarks.replies DATA FOLDER

The first run writes each request to FOLDER as NAME.txt. Give those to the model, save each reply beside
its request as NAME.json, and run again.
"""

import argparse
import json
from collections import Counter
from hashlib import sha256
from itertools import islice
from pathlib import Path

from benchmarks import validation
from slowwave.extract.model import ModelExtractor
from slowwave.records.extraction import Budget, Unread
from slowwave.records.session import Session
from slowwave.rules.validation import validate
from slowwave.text.redaction import redact
from slowwave.traces import files
from tests.scripted_model import ScriptedModel, says


def traces(data, *folders):
    found = (file for folder in folders for file in files.walk(data / "traces" / folder))
    for session in (item for file in found for item in files.read(file, {}) if isinstance(item, Session)):
        for turn in session.turns:
            turn.text = redact(turn.text)
        yield session, []


def prompts(data):
    for row in validation.lines(data / "coding-prompts.jsonl"):
        yield validation.seen_by("ana", [("0", "ana", row["text"][:1500])]), []


def sets(data):
    """Each is a list of sessions, with the candidates that the data's own labels give."""
    return {
        "locomo": list(validation.locomo(data))[40:60],
        "msc": list(validation.msc(data))[-120:-60],
        "coding-prompts": list(prompts(data))[:300],
        "traces": list(
            islice(traces(data, "claude-code", "codex", "chatgpt-export", "claude-ai-export"), 40)
        ),
    }


def replier(folder, name):
    def reply(request):
        path = folder / f"{name}-{sha256(request.prompt.encode()).hexdigest()[:8]}.txt"
        path.write_text(request.prompt, "utf-8")
        saved = path.with_suffix(".json")
        return says(saved.read_text("utf-8")) if saved.exists() else None

    return reply


def measure(name, labelled, folder, show):
    sessions = [
        session.model_copy(update={"id": str(number), "tenant": "t", "user": "ana"})
        for number, (session, _) in enumerate(labelled)
    ]
    with ScriptedModel(lambda lines: [], fault=replier(folder, name)) as model:
        unread = [Unread(key=session.id, session=session) for session in sessions]
        extractions = ModelExtractor(model.settings(), Budget()).extract(unread)
    counts = Counter()
    for session, extraction, (_, wanted) in zip(sessions, extractions, labelled, strict=True):
        cited = set()
        for candidate in extraction.candidates:
            result = validate(candidate, session)
            outcome = validation.outcome(candidate, result)
            counts.update(["candidates", outcome])
            cited |= {piece.turn for piece in getattr(result, "statements", ())}
            if outcome in show:
                print(outcome, "|", candidate.text, "<=", *(one.quote for one in candidate.evidence))
        labels = {one.turn for candidate in wanted for one in candidate.evidence}
        counts.update({"turns cited": len(cited), "turns labelled": len(labels), "both": len(cited & labels)})
    print(name, json.dumps(counts))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", nargs="*", default=[], help="print the candidates with these outcomes")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, labelled in sets(arguments.data).items():
        measure(name, labelled, arguments.folder, arguments.show)


if __name__ == "__main__":
    main()
