"""For fixed verdicts, neither the order of arrival nor repeats change the outcome."""

from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.world import candidate, chat, texts

TOPICS = {
    "home": ["I now live in Berlin.", "I now live in Oslo.", "I now live in Rome."],
    "indentation": ["I now prefer tabs for indentation.", "I now prefer spaces for indentation."],
    "pet": ["I have a dog."],
}
SENTENCES = [(topic, text) for topic, options in TOPICS.items() for text in options]


def test_the_latest_statement_of_each_topic_is_what_holds_at_any_time(world):
    users = (f"u{number}" for number in count())

    class Arrivals(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.user, self.said = next(users), {}

        @rule(day=st.integers(10, 20), sentence=st.sampled_from(SENTENCES))
        def arrive(self, day, sentence):
            """A day that comes up again is the same session, delivered again."""
            _, text = self.said.setdefault(day, sentence)
            session = chat(text, user=self.user, id=f"day-{day}", at=f"2026-03-{day}")
            world.ingest(session)
            assert world.propose(candidate(session))[0]["outcome"] in ("published", "merged")

        def latest(self, until):
            return sorted(dict(self.said[day] for day in sorted(self.said) if day <= until).values())

        @invariant()
        def the_latest_holds(self):
            active = world.memories(user=self.user)
            assert texts(active) == self.latest(31)
            for memory in active:
                assert len(memory["evidence"]) == sum(
                    text == memory["text"] for _, text in self.said.values()
                )

        @rule(day=st.integers(9, 21))
        def look_back(self, day):
            held = world.recall("where I live", self.user, as_of=f"2026-03-{day:02}")["memories"]
            homes = [text for text in self.latest(day) if text in TOPICS["home"]]
            assert [text for text in texts(held) if text in TOPICS["home"]] == homes

    run_state_machine_as_test(Arrivals, settings=settings(max_examples=12, stateful_step_count=14))
