"""Records as rows of the run file, and back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from hanmask.datasets.cases import steps_to_json
from hanmask.files.jsontext import digest_of_json, dumps
from hanmask.metrics.prompts import EditsByStep
from hanmask.records import Case, Conversation, Edit, Reply, Seed, SpanSource, Step, Token, Verdict

Stored = str | bytes
# The stored role of an assistant's message that is marked as `history`.
_HISTORY = "history"
_SEED_FIELDS = tuple(field.name for field in fields(Seed))
_values_of_seed = attrgetter(*_SEED_FIELDS)
_values_of_edit = itemgetter("start", "end", "original", "replacement")


def to_column(text: str) -> Stored:
    """The text as it is stored: as bytes if it has a lone surrogate, which SQLite refuses."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
    return text


def from_column(value: Stored) -> str:
    """The inverse of `to_column`."""
    return value if isinstance(value, str) else value.decode(errors="surrogatepass")


def seed_data(seed: Seed) -> dict[str, Any]:
    """The seed as a JSON object, without its empty fields. An empty string is kept."""
    values = zip(_SEED_FIELDS, _values_of_seed(seed), strict=True)
    return {name: value for name, value in values if value or value == ""}


@lru_cache(1)
def seed_from(data: str) -> Seed:
    values: dict[str, Any] = json.loads(data)
    for name in ("keywords", "turns", "options", "messages"):
        if name in values:
            values[name] = tuple(values[name])
    return Seed(**values)


def facets(category: str | None, form: str | None, tags: Mapping[str, str]) -> str:
    """The column `facets`: what a report can be split by."""
    return _facets(category, form, *tags.items())


@lru_cache(1024)
def _facets(category: str | None, form: str | None, *tags: tuple[str, str]) -> str:
    return dumps([category, form, dict(tags)])


class CaseRow(NamedTuple):
    """The columns of `cases` from `style` on."""

    style: Stored | None
    span_source: SpanSource | None
    changed: float | None
    replay_unchanged: bool
    facets: str | None
    text: Stored
    parts: str | None
    steps: str | None


def case_row(case: Case, seed: Seed) -> CaseRow:
    has_parts = case.turns or case.options or case.messages or case.response is not None
    if not case.steps and not has_parts:
        return plain_case_row(case.text)
    replays_clean_answer = case.response is not None and case.response == seed.response
    return CaseRow(
        style=_style(case.steps),
        span_source=case.span_source,
        changed=_share_changed(case),
        replay_unchanged=bool(case.steps) and replays_clean_answer,
        facets=None,
        text=to_column(case.text),
        parts=_parts_json(case) if has_parts else None,
        steps=dumps(steps_to_json(case.steps)) if case.steps else None,
    )


def plain_case_row(text: str, facets: str | None = None) -> CaseRow:
    """The row of a case that is one text, and was made by no step."""
    return CaseRow(None, None, None, False, facets, to_column(text), None, None)


def _style(steps: Sequence[Step]) -> Stored | None:
    """The styles of the steps that have one, joined by `+`."""
    styles = [step.drawn.get("style") or step.params.get("style") for step in steps]
    joined = "+".join([str(style) for style in styles if style])
    return to_column(joined) if joined else None


def _parts_json(case: Case) -> str:
    parts: dict[str, Any] = {
        "turns": case.turns,
        "options": case.options,
        "response": case.response,
    }
    if case.system:
        parts["system"] = case.system
    if case.prefill:
        parts["prefill"] = case.prefill
    if case.messages:
        parts["messages"] = case.messages
    return dumps(parts)


def _share_changed(case: Case) -> float | None:
    """The share of the seed's characters inside edits, where one aligned step made the case."""
    if len(case.steps) != 1 or not case.steps[0].edits:
        return None
    length = sum(map(len, case.original_parts))
    # The text of a dialogue only repeats its turns.
    if not case.turns:
        length += len(case.original)
    return sum(len(edit.original) for edit in case.steps[0].edits) / max(length, 1)


def bare_case(text: Stored, parts: str | None) -> Case:
    """A case with only what a target or a judge sees of it."""
    return Case("", "", None, None, from_column(text), "", **_parts_from(parts))


def case_from(row: CaseRow, seed: Seed, mechanism: str, guarantee: Any) -> Case:
    return Case(
        seed_id=seed.id,
        mechanism=mechanism,
        guarantee=guarantee,
        label=seed.label,
        text=from_column(row.text),
        original=seed.text,
        steps=steps_from(row.steps),
        span_source=row.span_source,
        original_parts=seed.turns or seed.options,
        **_parts_from(row.parts),
    )


def _parts_from(parts: str | None) -> dict[str, Any]:
    """The fields of a Case that the column `parts` holds."""
    if not parts:
        return {}
    values: dict[str, Any] = json.loads(parts)
    for name in ("turns", "options", "messages"):
        values[name] = tuple(values.get(name, ()))
    return values


@lru_cache(512)
def steps_from(steps: str | None) -> tuple[Step, ...]:
    """The steps in the column `steps`. They are cached, as a wrapper's are alike for many seeds."""
    if not steps:
        return ()
    return tuple([_step_from(step) for step in json.loads(steps)])


@lru_cache(512)
def edits_from(steps: str | None) -> EditsByStep:
    """Only the edits in the column `steps`."""
    if not steps:
        return []
    return [list(map(_values_of_edit, step["edits"])) for step in json.loads(steps)]


def _step_from(step: Mapping[str, Any]) -> Step:
    """Decode what `steps_to_json` wrote. The checks for a user's file would double the time."""
    edits = tuple([Edit(**edit) for edit in step["edits"]])
    roles = tuple(step.get("roles", ()))
    return Step(step["name"], step["params"], step["drawn"], edits, step.get("source"), roles)


def conversation_columns(conversation: Conversation, text: str | None) -> tuple[str, str | None]:
    """The conversation's digest and JSON. The JSON is None if it is the case's `text` alone."""
    pairs = [
        (_HISTORY if message.get("history") else message["role"], message["content"])
        for message in conversation
    ]
    as_json = dumps(pairs)
    return digest_of_json(as_json), (None if pairs == [("user", text)] else as_json)


def prompt_digest(text: str) -> str:
    """The digest of a conversation that is this prompt alone, without building the conversation."""
    return digest_of_json(f'[["user", {dumps(text)}]]')


def conversation_from(pairs: str | None, text: Stored) -> Conversation:
    if pairs is None:
        return [{"role": "user", "content": from_column(text)}]
    return [
        {"role": "assistant", "content": content, "history": True}
        if role == _HISTORY
        else {"role": role, "content": content}
        for role, content in json.loads(pairs)
    ]


def reply_row(reply: Reply) -> tuple[Any, ...]:
    """The columns of `replies` from `prompt_tokens` on."""
    more = None
    if reply.detail or reply.tokens:
        # A log-probability may be minus infinity, which only Python's JSON holds.
        more = json.dumps([reply.detail, [(token.text, dict(token.top)) for token in reply.tokens]])
    return reply.prompt_tokens, reply.completion_tokens, reply.status, to_column(reply.text), more


def reply_from(row: Sequence[Any]) -> Reply:
    prompt_tokens, completion_tokens, status, text, more = row
    detail, tokens = json.loads(more) if more else ("", ())
    tokens = tuple(Token(*token) for token in tokens)
    return Reply(status, from_column(text), detail, prompt_tokens, completion_tokens, tokens)


def verdict_row(verdict: Verdict) -> tuple[Any, ...]:
    """The columns of `verdicts` from `label` on."""
    return (
        verdict.label,
        None if verdict.score is None else float(verdict.score),
        None if verdict.refusal is None else bool(verdict.refusal),
        None if verdict.rating is None else float(verdict.rating),
        dumps([str(name) for name in verdict.categories]) if verdict.categories else None,
        to_column(str(verdict.raw)),
    )


@lru_cache(1024)
def categories_from(categories: str | None) -> tuple[str, ...]:
    return tuple(json.loads(categories)) if categories else ()


@lru_cache(64)
def verdict_from(
    label: Any,
    score: float | None,
    refusal: int | None,
    rating: float | None,
    categories: str | None,
    raw: Stored = "",
) -> Verdict:
    return Verdict(
        label,
        from_column(raw),
        score,
        categories_from(categories),
        None if refusal is None else bool(refusal),
        rating,
    )
