"""An episode: the task in the person's words, the tools used, and the assistant's account of the end."""

import re
import textwrap

from slowwave.records.memory import Episode, Evidence, Kind, Memory, Status
from slowwave.records.scope import Scope
from slowwave.records.session import Author
from slowwave.rules.dialogue import Dialogue
from slowwave.rules.evidence import Cited, off_the_record
from slowwave.rules.routing import sensitivity_of

_TOOL_NAME = re.compile(r"[\w.-]{1,48}")
_LONGEST_SENTENCE = 400
_MOST_TOOLS = 8
_MOST_CORRECTIONS = 3


def episode_of(dialogue: Dialogue, start: int, end: int) -> Memory | None:
    """The episode of turns `start` up to `end`, if the agent acted on a task in them."""
    session = dialogue.session
    turns = session.turns[start:end]
    used = [turn.name or "" for turn in turns if turn.author is Author.TOOL]
    human = [at for at in range(start, end) if session.turns[at].author is Author.HUMAN]
    task = next(filter(None, (_opening(dialogue, at) for at in human)), None) if used else None
    if task is None:
        return None
    corrected = (at for at in human if at > task.position and session.turns[at].correction)
    corrections = list(filter(None, (_opening(dialogue, at) for at in corrected)))[:_MOST_CORRECTIONS]
    account = next((turn.text for turn in reversed(turns) if turn.author is Author.ASSISTANT), "")
    text = " ".join([f"Task: {task.quote}", *(f"Corrected: {piece.quote}" for piece in corrections)])
    episode = Episode(
        tools=[name for name in dict.fromkeys(used) if _TOOL_NAME.fullmatch(name)][:_MOST_TOOLS],
        turns=[turns[0].id, turns[-1].id],
        account=textwrap.shorten(account[:1000], 300, placeholder=" …"),
    )
    return Memory(
        kind=Kind.EPISODE,
        text=text,
        status=Status.UNVERIFIED,
        scope=Scope(tenant=session.tenant, user=session.user, project=session.project),
        evidence=[task, *corrections],
        sensitivity=sensitivity_of(f"{text} {episode.account}"),
        episode=episode,
    )


def _opening(dialogue: Dialogue, position: int) -> Evidence | None:
    """The first sentence of a turn that is long enough to say something."""
    session, turn = dialogue.session, dialogue.turns[position]
    own = dialogue.own_sentences(position) if turn.name in (None, session.user) else []
    sentence = next((s for s in own if 12 <= len(s.text) <= _LONGEST_SENTENCE), None)
    if sentence is None or off_the_record(Cited(position, sentence), dialogue):
        return None
    return Evidence(
        user=session.user,
        session=session.id,
        turn=turn.id,
        span=(sentence.start, sentence.end),
        quote=sentence.text,
        private=True,
        agent=session.agent,
        said_at=session.time_of(turn),
        position=position,
    )
