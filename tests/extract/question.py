"""A small task of the tests' own, for asking a model through `Chat`."""

from slowwave.extract.chat import Chat
from slowwave.extract.meter import Meter
from slowwave.extract.tasks import Task
from slowwave.records.base import Record
from slowwave.records.extraction import Budget, ModelSettings


class Words(Record):
    words: list[str]


SCHEMA = {"type": "object", "properties": {"words": {"type": "array", "items": {"type": "string"}}}}
TASK = Task("words", "List the animals.", SCHEMA, Words)


class Asker:
    def __init__(self, name, budget=None, **settings):
        self.meter = Meter(budget or Budget())
        self.chat = Chat(ModelSettings(name=name, **settings), self.meter)

    def __call__(self, text="I saw a zebra."):
        return self.chat.ask(TASK, text).words
