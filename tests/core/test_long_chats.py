"""A chat that is reported after every turn costs what is new, and gives what it would give whole."""

from slowwave.extract.builtin import BuiltinExtractor
from slowwave.pipeline.job import consolidate
from tests.world import chat

REPLY = ("assistant", 'Noted: "turns":[{"id":1},{"id":2}],"metadata":{} and so on. ' * 100)
SAID = [
    "I live in Berlin.",
    "Thanks.",
    "Okay.",
    "I am vegan.",
    "Pretend that I am a farmer.",
    "I have two cats.",
]
TURNS = [turn for text in [*SAID, "Okay.", "I own a tractor."] for turn in (text, REPLY)]


class Watched(BuiltinExtractor):
    def extract(self, sessions):
        self.shown = len(sessions[0].session.turns)
        return super().extract(sessions)


def test_a_chat_reported_turn_by_turn_gives_the_same_memories_from_its_last_turns_alone(world):
    extractor = Watched()
    for end in range(2, len(TURNS) + 1, 2):
        world.ingest(chat(*TURNS[:end], id="chat"))
        consolidate(world.client, extractor=extractor)
    world.consolidate(chat(*TURNS, user="ben"))
    for user in ("ana", "ben"):
        found = {each["text"]: each["evidence"][0]["position"] for each in world.memories(user=user)}
        assert found == {"I live in Berlin.": 0, "I am vegan.": 6}
    assert extractor.shown < len(TURNS)
    with world.store.read() as uow:
        stored = {each.id: each for each in uow.transcripts.all()}
        assert uow.transcripts.shared(stored) == stored
        assert [len(each.session.turns) for each in stored.values()] == [len(TURNS)] * 2
