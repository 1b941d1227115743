"""Long chats full of stock phrases, reported after every turn through random windows."""

import random
from collections import Counter

import pytest

from slowwave.records.session import Turn
from slowwave.rules.turn_identity import Alignment, read_marks, words_hash
from slowwave.store import Ids

digest = Ids(b"k" * 32).digest


def take_in(seen, messages):
    turns = [Turn(id=str(at), author=author, text=text) for at, (author, text) in enumerate(messages)]
    new = Alignment(digest, read_marks(seen), turns, [words_hash(digest, t) for t in turns], None).new_marks()
    seen += map(str, new.values())
    return [messages[at] for at in new]


@pytest.mark.parametrize(("reply", "ambiguous"), [("Step {}.", ()), ("Noted.", ("yes", "ok"))])
def test_each_turn_is_taken_once_unless_it_and_its_reply_are_both_repeats(reply, ambiguous):
    def counted(messages):
        return Counter(text for author, text in messages if author == "human" and text not in ambiguous)

    for seed in range(150, 250):
        chance, talk, seen, taken = random.Random(seed), [], [], []
        for n in range(12):
            talk += [
                ("human", chance.choice(["yes", "ok", f"f{n}", f"g{n}"])),
                ("assistant", reply.format(n)),
            ]
            kept = chance.randint(3, 9)
            taken += take_in(seen, chance.choice([talk, talk[-kept:], talk[:1] + talk[1:][-kept:]]))
            start = chance.randrange(len(talk))
            taken += take_in(seen, talk[start : start + chance.randint(1, 8)])
        assert counted(taken) == counted(talk), seed
