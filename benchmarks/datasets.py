"""Loaders for the public sets in a benchmark's DATA folder."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

from slowwave.records.session import Session
from slowwave.traces import files

SETS = Path(__file__).with_name("sets")
"""Our own sets, which a model wrote without sight of the code. Nothing is trained on them."""


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def locomo(data):
    """Yield each LoCoMo session as a chat, with its turns' texts and the observations that its authors made of it."""
    for sample in json.loads((data / "locomo.json").read_text("utf-8")):
        for key, observed in sample["observation"].items():
            talk, name = sample["conversation"], key.removesuffix("_observation")
            turns = {turn["dia_id"]: turn["text"] for turn in talk[name]}
            ended = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            messages = [
                {"role": "user", "name": turn["speaker"], "content": turn["text"]} for turn in talk[name]
            ]
            facts = [
                (text, " ".join(turns.get(id, "") for id in re.findall(r"D\d+:\d+", str(ids))))
                for own in observed.values()
                for text, ids in own
            ]
            session = {"id": name, "user": sample["sample_id"], "ended_at": ended.isoformat()}
            yield session | {"messages": messages}, (list(turns.values()), facts)


def sessions_in(path):
    """Return the sessions of a trace file or folder."""
    return [item for file in files.walk(path) for item in files.read(file, {}) if isinstance(item, Session)]
