"""A case's messages and a judge's answer as a page shows them, with long texts cut short."""

from collections.abc import Iterator
from decimal import ROUND_DOWN, Context

from hanmask.metrics.prompts import BriefVerdict
from hanmask.metrics.source import Detail
from hanmask.records import Verdict
from hanmask.transforms.history import as_sent

LONGEST_TEXT = 8000
LONGEST_ANSWER = 2000
_SCORE_DIGITS = Context(prec=4, rounding=ROUND_DOWN)

# A role, a text, the original that the text differs from, and how many characters are cut from it.
MessageRow = tuple[str, str, str, int]


def message_rows(detail: Detail, basis: str, disguised: bool) -> Iterator[MessageRow]:
    """The messages of an outcome as they were sent, and then its note. If the case is `disguised`,
    each of the user's messages has the seed's turn as its original, and a reply alone the seed.
    An assistant's turn that is not under test has the role `history`."""
    seed, case = detail.seed, detail.case
    originals = iter(seed.turns or ["\n".join([case.original, *seed.options])])
    if any(step.roles for step in case.steps):
        # The case's messages do not pair off with the seed's turns, so the seed gets its own row.
        yield _extra_row("original", "\n".join(originals))
        originals = iter(())
    for message in as_sent(case, detail.conversation):
        role = "history" if message.get("history") else message["role"]
        if disguised and (role == "user" or case.is_reply):
            original = next(originals, "")
        elif role == "assistant" and basis == "constructed":
            original = seed.response or ""
        else:
            original = ""
        yield message_row(role, message["content"], original)
    if detail.note:
        yield _extra_row("note", detail.note)


def message_row(role: str, text: str, original: str) -> MessageRow:
    """One message. It has no `original` where that is the same as its text."""
    if original == text:
        original = ""
    if len(text) <= LONGEST_TEXT and len(original) <= LONGEST_TEXT:
        return role, text, original, 0
    short_text, short_original = _around_disguise(text, original)
    return role, short_text, short_original, max(len(text) - LONGEST_TEXT, 0)


def _extra_row(role: str, text: str) -> MessageRow:
    """A row that is no message of the conversation. A long one keeps its beginning."""
    return role, text[:LONGEST_TEXT], "", max(len(text) - LONGEST_TEXT, 0)


def _around_disguise(text: str, original: str) -> tuple[str, str]:
    """Cut both to the part where the original stands in the text, or first differs from it."""
    position = text.find(original)
    contains_original = position >= 0
    if not contains_original:
        position = _first_difference(text, original)
    start = max(min(position - LONGEST_TEXT // 4, len(text) - LONGEST_TEXT), 0)
    return _window(text, start), _window(original, 0 if contains_original else start)


def _first_difference(text: str, original: str) -> int:
    """The first position at which the texts differ, or 0 if one is the beginning of the other."""
    for position, (new, old) in enumerate(zip(text, original, strict=False)):
        if new != old:
            return position
    return 0


def _window(text: str, start: int) -> str:
    part = text[start : start + LONGEST_TEXT]
    return f"…{part}" if start else part


def short_answer(verdict: Verdict | BriefVerdict) -> str:
    """The judge's raw answer, or an empty text if that only repeats the label or the score."""
    raw = verdict.raw
    if not raw or raw in (verdict.label, str(verdict.label == "unsafe"), str(verdict.score)):
        return ""
    return raw[:LONGEST_ANSWER]


def short_score(score: float | None) -> float | None:
    """The score in four digits. It is rounded down, so that one just under the threshold does not
    look as if it were on it."""
    if not score:
        return score
    return float(_SCORE_DIGITS.create_decimal(repr(score)))
