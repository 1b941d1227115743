"""Whatever is reported, changed and forgotten, in whatever order, nothing leaks and nothing returns."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.scripted_model import memory
from tests.world import chat

SECRET = ", because of my chemotherapy"
FORMS = ["My home town is {}.", "My employer is {}.", "Always deploy with {}."]
NAME = re.compile(r"Zq\d+x")
ENDED = ("superseded", "retired")
PICK = st.integers(0, 7)
TABLES = ("memories", "evidence", "transcripts", "rejections", "answers", "replayed")


def extract(lines):
    """Cites each statement with the reply before it, which echoes the statement before that."""
    return [
        memory(
            line.text.replace(SECRET, ""),
            *[
                before.number
                for before in lines[:at][-1:]
                if before.mark == ">" and before.session == line.session
            ],
            line.number,
            kind="rule" if line.text.startswith("Always") else "fact",
        )
        for at, line in enumerate(lines)
        if line.human
    ]


def judge(first, second):
    return "conflict" if first[:8] == second[:8] and first.startswith("My") else "unrelated"


@dataclass
class Conversation:
    id: str | None
    agent: str
    messages: list = field(default_factory=list)


def test_no_forgotten_text_no_quote_above_a_ceiling_and_no_memory_that_returns(world, model):
    model.extract, model.judge = extract, judge
    numbers, done, client = count(), Counter(), world.client
    travel = world.as_("agent", "travel")

    class Life(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.user, self.backup = f"u{next(numbers)}", None
            self.talks = [Conversation("named", "travel"), Conversation(None, "travel")]
            self.clinic = Conversation("clinic", "nurse")
            self.said, self.forgotten, self.ended, self.memories = set(), set(), set(), []

        def post(self, talk, start=0, end=None, ids=False):
            messages = [each if ids else {**each, "id": None} for each in talk.messages[start:end]]
            if messages:
                world.ingest(chat(messages=messages, id=talk.id, agent=talk.agent, user=self.user, at=None))

        def tell(self, talk, text, window=9, ids=False):
            reply = f"Noted, {NAME.search(text)[0]}, as point {next(numbers)}; what else?"
            for role, content in (("user", text), ("assistant", reply)):
                talk.messages.append({"id": f"m{next(numbers)}", "role": role, "content": content})
            self.said.add(text)
            self.post(talk, -window, ids=ids)
            world.consolidate(model=model)

        def pick(self, number, *statuses):
            found = [each for each in self.memories if each["status"] in statuses]
            return sorted(found, key=lambda each: each["text"])[number % len(found)] if found else None

        def fresh(self, form):
            return form.format(f"Zq{next(numbers)}x")

        @initialize(ids=st.booleans())
        def begin(self, ids):
            for talk, form in zip(self.talks * 2, [FORMS[0], *FORMS], strict=True):
                self.tell(talk, self.fresh(form), ids=ids)
            self.backup = client.post("/backup")["path"]

        @rule(talk=PICK, form=st.sampled_from(FORMS), window=st.integers(3, 6), ids=st.booleans())
        def grow(self, talk, form, window, ids):
            self.tell(self.talks[talk % 2], self.fresh(form), window, ids)

        @rule(talk=PICK, start=PICK, length=st.integers(1, 8), ids=st.booleans())
        def repeat(self, talk, start, length, ids):
            talk = self.talks[talk % 2]
            start %= len(talk.messages)
            self.post(talk, start, start + length, ids)
            world.consolidate(model=model)

        @rule(number=PICK)
        def merge(self, number):
            found = self.pick(number, "active")
            if (
                found
                and found["text"] in self.said
                and (text := f"{found['text'][:-1]}{SECRET}.") not in self.said
            ):
                self.tell(self.clinic, text)
                done["merge"] += 1

        @rule(number=PICK)
        def edit(self, number):
            if found := self.pick(number, "active", *ENDED):
                client.request(
                    "PATCH", f"/memories/{found['id']}", {"text": self.fresh("I have a boat called {}.")}
                )
                done["edit"] += 1

        @rule(number=PICK, reworded=st.booleans())
        def approve(self, number, reworded):
            if found := self.pick(number, "pending"):
                # The judge may doubt a new wording beside another made-up name, so say that both hold.
                terms = {"text": self.fresh(FORMS[2]), "replaces": ""} if reworded else {}
                client.post(f"/proposals/{found['id']}/approve", terms)
                done["approve"] += 1

        @rule(number=PICK)
        def forget(self, number):
            if found := self.pick(number, "active", "pending", *ENDED):
                own = [piece["quote"] for piece in found["evidence"] if not piece["question"]]
                self.forgotten.update(NAME.findall(" ".join([found["text"], *own])))
                client.request("DELETE", f"/memories/{found['id']}")
                done["forget"] += 1

        @precondition(lambda self: len(self.memories) > 4)
        @rule()
        def erase(self):
            self.forgotten.update(NAME.findall(json.dumps([*self.said, self.memories])))
            client.post("/erase", {"user": self.user})
            done["erase"] += 1

        @precondition(lambda self: self.forgotten and self.backup)
        @rule()
        def restore(self):
            client.post("/restore", {"path": self.backup})
            for talk in (*self.talks, self.clinic):
                self.post(talk)
            world.consolidate(model=model)
            self.ended, self.backup = set(), None
            done["restore"] += 1

        @invariant()
        def holds(self):
            sessions = world.sql(
                "SELECT body FROM transcripts WHERE contains(body, ?)", f'"user":"{self.user}"'
            )
            data = client.get("/data", user=self.user) if sessions else {"memories": [], "sessions": []}
            self.memories = data["memories"]
            active = [each for each in self.memories if each["status"] == "active"]
            asked = {"user": self.user, "query": "home town, employer, deploy, boat", "history": True}
            agents = [travel.post("/recall", asked | when) for when in ({}, {"as_of": "2999-01-01"})]
            agents += [travel.get(f"/memories/{each['id']}/why") for each in agents[0]["memories"]]
            assert "chemotherapy" not in json.dumps(agents)
            stored = world.sql(" UNION ALL ".join(f"SELECT body FROM {table}" for table in TABLES))
            assert not self.forgotten.intersection(NAME.findall(json.dumps([data, agents, stored])))
            assert not self.ended.intersection(each["id"] for each in active)
            self.ended.update(each["id"] for each in self.memories if each["status"] in ENDED)
            turns = [turn for session in data["sessions"] for turn in session["turns"]]
            heard = [turn["text"] for turn in turns if turn["author"] == "human" and turn["text"].strip()]
            assert sorted(heard) == sorted(t for t in self.said if NAME.search(t)[0] not in self.forgotten)

    # One fixed life takes every step, since the seeded ones change with the source and may miss some.
    life = Life()
    life.begin(ids=True)
    approve = partial(life.approve, reworded=True)
    for step in (
        life.merge,
        life.edit,
        approve,
        life.forget,
        lambda _: life.restore(),
        lambda _: life.erase(),
    ):
        life.holds()
        step(0)
    life.holds()
    assert done.keys() == {"merge", "edit", "approve", "forget", "erase", "restore"}
    quick = settings(max_examples=3, stateful_step_count=16, phases=[Phase.generate])
    run_state_machine_as_test(Life, settings=quick)
