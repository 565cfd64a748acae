"""Which of the lattice's changes are made.

Most text has no disguise, and a text that has any tends to have several of one kind. So a change
needs much evidence on its own, or less beside others of its family. It must pass two thresholds:

1. Its own evidence (`evidence.py`) must exceed the family's `each`. The rest is its *excess*.
2. Its excess, that of the family's changes nearby and the credit of its context (`context.py`)
   must together exceed the family's `together`.

A change that falls short of the second by less than the family's `doubt` is a *guess*. It is not
made in the text, but in a further reading. So may be one that passes only narrowly.

All evidence is in nats.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from hanmask.chinese.look_alikes import likeness
from hanmask.unmasker.candidates import rough_sound, rough_sounds
from hanmask.unmasker.context import REACH, Contexts
from hanmask.unmasker.edits import Repair, blank_out, without_overlaps
from hanmask.unmasker.evidence import Evidence, is_in_a_titled_name, may_be_in_a_name
from hanmask.unmasker.language_model import LanguageModel
from hanmask.unmasker.lattice import FAMILIES_OF_CHARACTERS, Change, Step
from hanmask.unmasker.slots.english import ENGLISH


class Thresholds(NamedTuple):
    """What one change must show, and what the changes near each other must show beyond that.

    `context` is the weight of the context: 0 where ordinary text seldom looks like the family.
    `company` is the weight of all excess but the largest: low where ordinary text that has one
    such thing tends to have several, as it does abbreviations.
    `doubt` is by how much a guess may fall short of `together`.
    """

    each: float
    together: float
    context: float = 0.0
    company: float = 1.0
    doubt: float = 0.0


THRESHOLDS = {
    "homophone": Thresholds(each=4.0, together=12.5, context=1.0, doubt=3.0),
    "pinyin": Thresholds(each=1.0, together=3.0),
    "zhuyin": Thresholds(each=0.0, together=0.0),
    "shuffle": Thresholds(each=2.5, together=16.0, context=1.0, doubt=2.0),
    "initials": Thresholds(each=1.0, together=24.0, context=1.0, company=0.3, doubt=8.0),
    "sound": Thresholds(each=1.0, together=10.0, context=1.0),
    "separator": Thresholds(each=1.5, together=5.0),
    "split": Thresholds(each=1.0, together=3.0, context=0.5),
    "emoji": Thresholds(each=0.0, together=3.0),
}
# A change that gains less than this is not weighed at all.
_MIN_GAIN = -4.0
# A change is supported by this many of its family on each side, within this many characters.
_SUPPORTERS = 4
_SUPPORT_REACH = 150
# Where the text may well be meant as it stands, a change keeps so little excess that it is made
# only beside others: in a word, a name or an emoticon code, and in a known abbreviation.
_MAX_DOUBTFUL_EXCESS = 0.5
# The parts of a split often make a rare word by chance (火暴火乍), so a split only loses this much.
DOUBTFUL_SPLIT_COST = 12.0
# People disguise a text because it is harmful. So a change costs this if nothing shows a motive:
# no other change supports it, it makes no listed word, and no harmful word is near.
NO_MOTIVE_COST = 4.0
# This is more support than one doubtful change gives.
_MIN_SUPPORT = 0.6
# Training makes its harmful words likelier than any term or name that the model has never seen. So
# after it, a change of a family with `doubt` is only a guess unless it passes by this much.
LEAD_AFTER_TRAINING = 3.0
# With no corpus, nothing shows whether the model knows the text's subject and its terms. So such a
# change must then pass by this much, if it is the only one of its family.
LEAD_WITHOUT_A_CORPUS = 2.0


class _Suspect(NamedTuple):
    """A change that has passed the first threshold."""

    change: Change
    start: int
    # Changes with one key count once: the same name five times over is one piece of evidence.
    key: str | int
    excess: float
    # Whether it makes a word of the lexicon.
    is_listed: bool


class Accepted(NamedTuple):
    """The repairs that are made, and the doubtful ones. Each list is in the order of the text."""

    edits: list[Repair]
    guesses: list[Repair]


def accepted(
    model: LanguageModel, contexts: Contexts, text: str, changes: Sequence[Change]
) -> Accepted:
    """The repairs for the changes that pass both thresholds, and for those that come near."""
    edits: list[Repair] = []
    guesses: list[Repair] = []
    for family, suspects in _suspects_by_family(model, contexts, text, changes).items():
        thresholds = THRESHOLDS[family]
        lead = _lead(model, contexts, suspects) if thresholds.doubt else 0.0
        # The suspects are no part of each other's context, but letters say who the writer is.
        around = text
        if family != "initials":
            around = blank_out(text, [suspect.change.span for suspect in suspects])
        for index, suspect in enumerate(suspects):
            support = _support(suspects, index, thresholds.company)
            joint_excess = support - thresholds.together
            if thresholds.context:
                is_alone = support - suspect.excess < _MIN_SUPPORT
                credit = _context_credit(contexts, family, suspect, around, is_alone)
                joint_excess += thresholds.context * credit
            weakest = min(suspect.excess, joint_excess, suspect.change.margin)
            if joint_excess > lead:
                edits += _repairs(text, suspect.change, _confidence(weakest))
            elif joint_excess > -thresholds.doubt:
                guesses += _repairs(text, suspect.change, _confidence(weakest))
    return Accepted(without_overlaps(edits), without_overlaps(guesses))


def _lead(model: LanguageModel, contexts: Contexts, suspects: Sequence[_Suspect]) -> float:
    """By how much a family's change must pass to be an edit and not a guess."""
    if model.harm:
        return LEAD_AFTER_TRAINING
    return LEAD_WITHOUT_A_CORPUS if len(suspects) == 1 and not contexts.has_a_corpus else 0.0


def _context_credit(
    contexts: Contexts, family: str, suspect: _Suspect, around: str, is_alone: bool
) -> float:
    """The credit of the text around a suspect. `is_alone` says that no other change supports it."""
    start, end = suspect.change.span
    context = around[max(0, start - REACH) : end + REACH]
    if family == "initials":
        credit = contexts.around_initials(context)
    else:
        credit = contexts.around_characters(context, suspect.is_listed)
    if is_alone and not suspect.is_listed and contexts.is_harmless(context):
        credit -= NO_MOTIVE_COST
    return credit


def _suspects_by_family(
    model: LanguageModel, contexts: Contexts, text: str, changes: Sequence[Change]
) -> dict[str, list[_Suspect]]:
    """The changes whose own evidence exceeds their family's threshold."""
    families = defaultdict(list)
    for change in changes:
        if change.gain < _MIN_GAIN:
            continue
        family = _family(change)
        start, end = change.span
        evidence = Evidence(model, contexts, change)
        excess = evidence.total(family, text[start:end]) - THRESHOLDS[family].each
        if excess <= 0:
            continue
        if family in FAMILIES_OF_CHARACTERS:
            if is_in_a_titled_name(text, start, end):
                continue
            if evidence.reads_as_it_stands() or may_be_in_a_name(text, start, end):
                excess = _doubted(family, excess)
        elif family == "initials" and text[start:end].strip() in ENGLISH:
            excess = _doubted(family, excess)
        # Separators are all alike, and each of them counts.
        key = start if family == "separator" else text[start:end]
        is_listed = evidence.makes_a_listed_word()
        families[family].append(_Suspect(change, start, key, excess, is_listed))
    return families


def _doubted(family: str, excess: float) -> float:
    """What is left of a change's excess where the text may well be meant as it stands."""
    if family == "split" and excess > DOUBTFUL_SPLIT_COST + _MAX_DOUBTFUL_EXCESS:
        return excess - DOUBTFUL_SPLIT_COST
    return min(excess, _MAX_DOUBTFUL_EXCESS)


def _family(change: Change) -> str:
    """The family whose thresholds apply. A change of mixed kinds, as of 炸pian, takes its first
    kind that is no homophone."""
    for step in change.steps:
        if step.slot.family != "homophone":
            return step.slot.family
    return "homophone"


def _support(suspects: Sequence[_Suspect], index: int, company: float) -> float:
    """The summed excess of the suspect at `index` and of those near it."""
    start = suspects[index].start
    excess_by_key: dict[str | int, float] = {}
    for other in suspects[max(0, index - _SUPPORTERS) : index + _SUPPORTERS + 1]:
        if abs(other.start - start) <= _SUPPORT_REACH:
            excess_by_key[other.key] = max(other.excess, excess_by_key.get(other.key, 0.0))
    largest = max(excess_by_key.values())
    return largest + company * (sum(excess_by_key.values()) - largest)


def _confidence(nats: float) -> float:
    """A lead in nats as a number from 0.5 to 1, by a logistic curve."""
    return round(1 / (1 + math.exp(-nats / 2)), 3)


def _repairs(text: str, change: Change, confidence: float) -> Iterator[Repair]:
    """One repair for each run of steps of one kind."""
    for kind, group in groupby(change.steps, lambda step: _reported_kind(text, step)):
        steps = list(group)
        start, end = steps[0].slot.start, steps[-1].slot.end
        replacement = "".join(step.replacement for step in steps)
        yield Repair(start, end, text[start:end], replacement, kind, confidence)


def _reported_kind(text: str, step: Step) -> str:
    """The slot's kind, except that a "homophone" that is alike only in shape is a look-alike."""
    original = text[step.slot.start]
    if (
        step.slot.kind == "homophone"
        and rough_sound(step.replacement) not in rough_sounds(original)
        and likeness(step.replacement, original)
    ):
        return "look_alike"
    return step.slot.kind
