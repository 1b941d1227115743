"""What the users of one data directory do over three days. The seed decides who says what."""

import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tests.scripted_model import memory
from tests.world import chat

TENANTS = ("acme", "globex")
ERASED = "zofia-kowalczyk"
PEOPLE = [(tenant, user) for tenant in TENANTS for user in ("ana", "ben")] + [("acme", ERASED)]
RULES = [
    "Always run the linter before you open a pull request.",
    "Always check the invoice total before you send a refund.",
    "Never deploy on a Friday without a rollback plan.",
]
_CHANGING = {
    "I live in {}.": ["Oslo", "Lisbon", "Berlin", "Madrid", "Vienna", "Dublin"],
    "I work at {}.": ["Initech", "Hooli", "Vandelay", "Umbrella", "Wonka", "Cyberdyne"],
}
_LASTING = [
    "I am allergic to peanuts.",
    "I play the cello.",
    "I prefer tables to charts.",
    "I have two cats.",
]
_ALIKE = ["I cycle to the office.", "I ride my bike to the office.", "I commute to the office by bike."]
"""Only the model's judge takes these to be the same."""

_NOTES = ["My desk is number {}.", "I take bus {} home.", "I own {} houseplants."]

_COMMAND = {"command": r"transport\.py"}
_WORK = {"server": r"(submit|runs)\.py:(submit|claim|finish)", "worker": r"pipeline/worker\.py"}


@dataclass
class Step:
    phase: str
    command: list
    """Arguments of `slowwave`. A dict stands for the id of the memory that it describes."""
    aims: dict[str, str] = field(default_factory=dict)
    """By role, what its stack holds while it does this step."""
    atomic: bool = True
    """It is one transaction, so the record is as before it or as after it."""

    @property
    def name(self):
        return " ".join(self.command[: 2 if self.command[0] in ("review", "keys", "grants") else 1])


def extract(lines):
    return [
        memory(line.text, line.number, kind="rule" if line.text in RULES else "fact")
        for line in lines
        if line.human
    ]


def judge(first, second):
    if first in _ALIKE and second in _ALIKE:
        return "same"
    return "conflict" if first.split()[:3] == second.split()[:3] else "unrelated"


def story(seed, folder):
    chance = random.Random(seed)
    return [step for day in range(3) for step in _day(chance, folder, day)]


def _day(chance, folder, day):
    def sessions(half):
        path = folder / f"day{day}-{half}.jsonl"
        said = [_session(chance, day, half, *person) for person in PEOPLE]
        path.write_text("".join(json.dumps(session) + "\n" for session in said))
        return path

    def step(phase, module, *command):
        return Step(phase, [*command, "--tenant", tenant], {"server": module} | _COMMAND)

    tenant = chance.choice(TENANTS)
    rule = {"tenant": tenant, "text": RULES[day]}
    note = {"tenant": tenant, "user": "ben", "text": _NOTES[day].format(11)}
    ana = {"tenant": tenant, "user": "ana", "text": _LASTING[day]}
    handover = {"server": r"process\.py:(serving|stop)|server\.py:close", "command": r"launch\.py"}
    yield Step("intake", ["ingest", sessions(0)], {"server": r"intake\.py"} | _COMMAND, atomic=False)
    yield Step("publishing", ["consolidate"], _WORK, atomic=False)
    yield step("review", r"decisions\.py", "review", "approve", rule | {"user": "ana"})
    yield step(
        "review", r"decisions\.py", "review", "reject", rule | {"user": "ben"}, "--reason", "Not ours."
    )
    yield Step("publishing", ["post", sessions(1)], _WORK | {"server": r"(intake|submit)\.py"}, atomic=False)
    yield step("publishing", r"writing\.py|indexer\.py:_sync", "remember", note["text"], "--user", "ben")
    yield step("review", r"writing\.py", "edit", note, _NOTES[day].format(21))
    yield step("compaction", r"retention\.py:run_maintenance", "maintain")
    yield step("erasure", r"forget\.py|indexer\.py:_sync", "forget", ana)
    access = [("keys", "create", "--agent", f"bot{day}"), ("grants", "add", f"reviewer:rui{day}", "editor")]
    yield step("access", r"admin/access\.py", *access[day % 2])
    yield Step("handover", ["serve", "--port", "0"] if day % 2 else ["stop"], handover)
    if day:
        user = ["--user", ERASED, "--tenant", "acme"] if day < 2 else ["--user", "ben", "--tenant", tenant]
        yield Step("erasure", ["erase", "--yes", *user], {"server": r"privacy/erase\.py"} | _COMMAND)


def _session(chance, day, half, tenant, user):
    """It is older than any moved clock, so that it is never taken for a future one."""
    said = [chance.choice(list(_CHANGING)), _LASTING[(day + half) % 4], _ALIKE[(day + half) % 3]]
    said[0] = said[0].format(chance.choice(_CHANGING[said[0]]))
    said += [] if half else [RULES[day]]
    at = datetime.now(UTC) - timedelta(days=100 - 2 * day - half)
    return chat(*said, user=user, tenant=tenant, at=f"{at:%Y-%m-%d}", id=f"{tenant}-{day}-{half}")
