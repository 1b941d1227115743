"""Guarantee 4: what takes effect at once, what waits for review, and how it is kept."""

from collections.abc import Callable, Sequence

from slowwave.records.candidate import Reason
from slowwave.records.memory import Hold, Kind, Memory, Sensitivity, Status, Tier
from slowwave.records.policy import Action, Rule
from slowwave.records.scope import Scope
from slowwave.rules.language import topics
from slowwave.rules.language.instructions import STYLE, claims_permission, is_instruction, is_request, is_wish
from slowwave.rules.language.patterns import folded
from slowwave.text.redaction import redact

IsEditor = Callable[[Scope], bool]
"""Whether the speaker is an editor of a shared scope."""

_ONE_LINE = 200


def nobody(scope: Scope) -> bool:
    return False


def route(
    memory: Memory, *, policy: Sequence[Rule] = (), source: str | None = None, is_editor: IsEditor = nobody
) -> Memory | Reason:
    """A copy with its status, hold, tier and sensitivity. An instruction becomes a procedure."""
    if redact(memory.text) != memory.text:
        return Reason.SECRET
    routed = memory.model_copy(update={"kind": _true_kind(memory)})
    actions = {rule.action for version in (memory, routed) for rule in _rules(version, policy, source)}
    if Action.REJECT in actions:
        return Reason.POLICY
    held = _hold(routed, is_editor) or memory.held or (Hold.POLICY if Action.REVIEW in actions else None)
    if memory.status is Status.TENTATIVE:
        held = None
    elif held:
        routed.status = Status.PENDING
    elif routed.kind is Kind.EPISODE:
        routed.status = Status.UNVERIFIED
    routed.held, routed.tier, routed.sensitivity = held, _tier(routed), _sensitivity(memory)
    routed.source, routed.retention_days = source, retention_days(routed, policy, source)
    return routed


def guess_kind(text: str) -> Kind:
    if is_instruction(text):
        return Kind.PROCEDURE
    return Kind.PREFERENCE if is_wish(text) else Kind.FACT


def sensitivity_of(text: str) -> Sensitivity:
    text = folded(text)
    if topics.RESTRICTED(text):
        return Sensitivity.RESTRICTED
    delicate = topics.HEALTH(text) or topics.MONEY(text) or topics.INTIMATE(text)
    return Sensitivity.CONFIDENTIAL if delicate else Sensitivity.INTERNAL


def retention_days(memory: Memory, policy: Sequence[Rule], source: str | None) -> int | None:
    """The shortest retention of the rows that match."""
    return min(
        (days for rule in _rules(memory, policy, source) if (days := rule.retention_days)), default=None
    )


def _rules(memory: Memory, policy: Sequence[Rule], source: str | None) -> list[Rule]:
    return [
        rule
        for rule in policy
        if rule.kind in (None, memory.kind)
        and rule.scope in (None, memory.scope.level)
        and rule.source in (None, source)
    ]


def _true_kind(memory: Memory) -> Kind:
    """An episode's task is an instruction too, but one for that day only."""
    if memory.kind is Kind.EPISODE and memory.episode:
        return Kind.EPISODE
    # "Runs the linter" is no less a rule for having been drawn from "Always run the linter".
    ordered = any(is_instruction(piece.quote) and is_request(piece.quote) for piece in memory.statements)
    reworded = ordered and not STYLE(folded(memory.text)) and not topics.PERSON(folded(memory.text))
    return Kind.PROCEDURE if reworded or is_instruction(memory.text) else memory.kind


def _hold(memory: Memory, is_editor: IsEditor) -> Hold | None:
    if claims_permission(memory.text):
        return Hold.PERMISSION
    if memory.kind is Kind.PROCEDURE:
        return Hold.PROCEDURE
    return Hold.SHARED_SCOPE if memory.scope.user is None and not is_editor(memory.scope) else None


def _tier(memory: Memory) -> Tier:
    text = folded(memory.text)
    if memory.kind is Kind.PROCEDURE:
        core = "\n" not in memory.text and not (memory.skill and memory.skill.steps)
    else:
        core = memory.kind is Kind.PREFERENCE and (STYLE(text) or topics.WORK(text) or is_request(text))
    return Tier.CORE if core and len(text) <= _ONE_LINE else memory.tier


def _sensitivity(memory: Memory) -> Sensitivity:
    """Whoever reads a memory reads its quotes, so they count too."""
    found = map(sensitivity_of, {memory.text, *(piece.quote for piece in memory.evidence)})
    raised = [level for level in found if level is not Sensitivity.INTERNAL]
    return max([memory.sensitivity, *raised], key=lambda level: level.rank)
