"""A session as its candidates are checked against it: what they all ask of it is worked out once."""

import re

from slowwave.records.session import Author, Session, Turn
from slowwave.text.sentences import Sentence, own_sentences

_INTRODUCES = re.compile(
    r" (?=[A-ZÀ-Þ])(?i:(?<=my name is )|(?<=my name's )|(?<=call me )|(?<=i'm )|(?<=i am )|(?<=ich heiße )"
    r"|(?<=je m'appelle )|(?<=me llamo ))(\w\w+)"
)


class Dialogue:
    def __init__(self, session: Session) -> None:
        self.session, self.turns = session, session.turns
        self.positions = {turn.id: at for at, turn in reversed(list(enumerate(self.turns)))}
        self.human = [at for at, turn in enumerate(self.turns) if turn.author is Author.HUMAN]
        self.speakers = {name for at in self.human if (name := self.turns[at].name)}
        self._owner_spoke = any(map(self._is_owner, self.speakers))
        self._sentences: dict[int, list[Sentence]] = {}
        self._names: dict[str | None, set[str]] = {}

    def own_sentences(self, position: int) -> list[Sentence]:
        if position not in self._sentences:
            self._sentences[position] = own_sentences(self.turns[position].text)
        return self._sentences[position]

    def guest(self, turn: Turn) -> str | None:
        """The speaker's name, where several people spoke and this is not the session's owner."""
        return turn.name if len(self.speakers) > 1 and not self._is_owner(turn.name) else None

    def is_bystander(self, turn: Turn) -> bool:
        return turn.author is Author.HUMAN and self._owner_spoke and self.guest(turn) is not None

    def own_names(self, turn: Turn) -> set[str]:
        """What a statement may call the person who spoke this turn, in lower case."""
        if turn.name not in self._names:
            theirs = "\n".join(
                self.turns[at].text[:500] for at in self.human if self.turns[at].name == turn.name
            )
            account = "" if self.guest(turn) else (self.session.user or "").partition("@")[0]
            given = " ".join([account, turn.name or "", *_INTRODUCES.findall(theirs)])
            self._names[turn.name] = set(re.findall(r"[^\W\d_]{2,}", given.lower()))
        return self._names[turn.name]

    def _is_owner(self, name: str | None) -> bool:
        return (name or "").casefold() == (self.session.user or "").casefold()
