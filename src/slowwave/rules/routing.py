"""Guarantee 4: what takes effect at once, what waits for review, and how it is kept."""

from collections.abc import Callable, Sequence

from slowwave.records.candidate import Reason
from slowwave.records.labels import Labels
from slowwave.records.memory import Evidence, Hold, Kind, Memory, Sensitivity, Status, Tier
from slowwave.records.policy import Action, Rule
from slowwave.records.scope import Scope
from slowwave.records.session import Author
from slowwave.text.labels import label
from slowwave.text.redaction import redact

IsEditor = Callable[[Scope], bool]
"""Whether the speaker is an editor of a shared scope."""

_ONE_LINE = 200


def nobody(scope: Scope) -> bool:
    return False


def route(
    memory: Memory,
    *,
    policy: Sequence[Rule] = (),
    source: str | None = None,
    is_editor: IsEditor = nobody,
    checked: Labels | None = None,
) -> Memory | Reason:
    """Return a copy with its status, hold, tier and sensitivity. An instruction becomes a procedure.

    `checked` are the labels of the model that checked it. The classifiers run, so call it outside a transaction.
    """
    if redact(memory.text) != memory.text:
        return Reason.SECRET
    labels = labels_only_tighten(label([memory.text])[0], checked)
    routed = memory.model_copy(update={"evidence": _rated(memory, checked)})
    if memory.kind is Kind.EPISODE and (labels.instruction or labels.permission or not labels.readable):
        routed.status = Status.UNVERIFIED
    elif labels.instruction:
        routed.kind = Kind.PROCEDURE
    actions = {rule.action for version in (memory, routed) for rule in _rules(version, policy, source)}
    if Action.REJECT in actions:
        return Reason.POLICY
    if memory.status is Status.TENTATIVE:
        routed.held = None
    elif held := _hold(routed, labels, is_editor) or (Hold.POLICY if Action.REVIEW in actions else None):
        routed.status, routed.held = Status.PENDING, held
    routed.tier = _tier(routed, labels)
    # Whoever reads a memory reads the person's words behind it, so they count too.
    quoted = (piece.sensitivity for piece in routed.evidence if piece.author is Author.HUMAN)
    routed.sensitivity = _raised(memory.sensitivity, labels.sensitivity, *quoted)
    routed.source, routed.retention_days = source, retention_days(routed, policy, source)
    return routed


def rated_again(memory: Memory) -> Memory:
    """Return a copy with the sensitivity that the classifiers find in its text and quotes, if that is higher."""
    evidence = _rated(memory, None)
    quoted = (piece.sensitivity for piece in evidence if piece.author is Author.HUMAN)
    sensitivity = _raised(memory.sensitivity, sensitivity_of(memory.text), *quoted)
    return memory.model_copy(update={"evidence": evidence, "sensitivity": sensitivity, "rated": True})


def labels_only_tighten(own: Labels, checked: Labels | None) -> Labels:
    """Return the stricter of the classifiers' labels and a model's. What neither could read is confidential."""
    if checked is None:
        floor = Sensitivity.INTERNAL if own.readable else Sensitivity.CONFIDENTIAL
        return own.model_copy(update={"sensitivity": _raised(own.sensitivity, floor)})
    if not own.readable:
        return checked
    stricter = {
        "instruction": (own.instruction and own.sure) or checked.instruction,
        "permission": (own.permission and own.sure) or checked.permission,
        "sensitivity": _raised(own.sensitivity, checked.sensitivity),
    }
    return own.model_copy(update=stricter)


def guess_kind(text: str) -> Kind:
    [labels] = label([text])
    if labels.instruction:
        return Kind.PROCEDURE
    return Kind.PREFERENCE if labels.preference else Kind.FACT


def sensitivity_of(text: str) -> Sensitivity:
    """Return the sensitivity of a text that no model has read."""
    return labels_only_tighten(label([text])[0], None).sensitivity


def retention_days(memory: Memory, policy: Sequence[Rule], source: str | None) -> int | None:
    """Return the shortest retention among the policy's rules that match a memory."""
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


def _hold(memory: Memory, labels: Labels, is_editor: IsEditor) -> Hold | None:
    """Return why it waits for review. An episode with a doubtful label is unverified instead."""
    episode = memory.kind is Kind.EPISODE
    holds = {
        Hold.UNREAD_LANGUAGE: not labels.readable and not episode,
        Hold.PERMISSION: labels.permission and not episode,
        Hold.PROCEDURE: memory.kind is Kind.PROCEDURE and memory.held is not Hold.UNTRUSTED_TEXT,
        Hold.SHARED_SCOPE: memory.scope.user is None and not is_editor(memory.scope),
    }
    return next((hold for hold, applies in holds.items() if applies), memory.held)


def _tier(memory: Memory, labels: Labels) -> Tier:
    if memory.kind is Kind.PROCEDURE:
        core = "\n" not in memory.text and not (memory.skill and memory.skill.steps)
    else:
        core = memory.kind is Kind.PREFERENCE and labels.standing
    return Tier.CORE if core and len(memory.text) <= _ONE_LINE else memory.tier


def _rated(memory: Memory, checked: Labels | None) -> list[Evidence]:
    """Return the evidence with each quote's own sensitivity."""
    found = label([piece.quote for piece in memory.evidence])
    return [
        piece.model_copy(update={"sensitivity": labels_only_tighten(labels, checked).sensitivity})
        for piece, labels in zip(memory.evidence, found, strict=True)
    ]


def _raised(level: Sensitivity, *found: Sensitivity | None) -> Sensitivity:
    """Return the highest level. Finding nothing, which is `internal`, does not raise what is public."""
    raising = (each for each in found if each and each is not Sensitivity.INTERNAL)
    return max([level, *raising], key=lambda each: each.rank)
