"""Writing cases as JSON Lines, and reading them back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from hanmask.errors import InputError
from hanmask.files.jsontext import dumps
from hanmask.records import NO_INVERSE, Case, Edit, Guarantee, Message, Step

FORMAT = 1
_GUARANTEES = get_args(Guarantee)


def case_line(case: Case, **more: object) -> str:
    """A case as one line of JSON, with `more` as further fields."""
    record: dict[str, Any] = {
        "format": FORMAT,
        "seed_id": case.seed_id,
        "mechanism": case.mechanism,
        "guarantee": case.guarantee,
        "label": case.label,
        "text": case.text,
        "original": case.original,
        "steps": steps_to_json(case.steps),
    }
    if case.span_source:
        record["span_source"] = case.span_source
    if case.turns or case.options:
        for key in ("system", "turns", "options", "prefill", "original_parts"):
            if value := getattr(case, key):
                record[key] = value
    if case.messages:
        record["messages"] = case.messages
    return dumps(record | more) + "\n"


def steps_to_json(steps: Sequence[Step]) -> list[dict[str, Any]]:
    """A case's steps as plain values."""
    return [_step_to_json(step) for step in steps]


def _step_to_json(step: Step) -> dict[str, Any]:
    record: dict[str, Any] = {
        "name": step.name,
        "params": step.params,
        "drawn": step.drawn,
        "edits": [_edit_to_json(edit) for edit in step.edits],
    }
    if step.source:
        record["source"] = step.source
    if step.roles:
        record["roles"] = step.roles
    return record


def _edit_to_json(edit: Edit) -> dict[str, Any]:
    record = {
        "start": edit.start,
        "end": edit.end,
        "original": edit.original,
        "replacement": edit.replacement,
    }
    if edit.part:
        record["part"] = edit.part
    return record


def case_from_json(record: Mapping[str, Any], *, with_original: bool = False) -> Case:
    """The case that a line holds. Any other line raises an InputError that names no place.

    The `original` is left empty unless it is asked for or the guarantee has no inverse, so that
    restoring a case cannot simply copy it.
    """
    version = _field(record, "format", int)
    if version != FORMAT:
        raise InputError(f"it is of format {version}, and this hanmask reads format {FORMAT}")
    guarantee = _field(record, "guarantee", str)
    if guarantee not in _GUARANTEES:
        raise InputError(f"{guarantee!r} is no guarantee")
    needs_original = with_original or guarantee in NO_INVERSE
    case = Case(
        seed_id=_field(record, "seed_id", str),
        mechanism=_field(record, "mechanism", str),
        guarantee=guarantee,
        label=record.get("label"),
        text=_field(record, "text", str),
        original=_field(record, "original", str) if needs_original else "",
        steps=steps_from_json(_field(record, "steps", list)),
        span_source=record.get("span_source"),
        turns=_texts(record, "turns"),
        options=_texts(record, "options"),
        original_parts=_texts(record, "original_parts"),
        response=record.get("response"),
        system=_field(record, "system", str, ""),
        prefill=_field(record, "prefill", str, ""),
    )
    return _with_messages(case, _field(record, "messages", list)) if "messages" in record else case


def _with_messages(case: Case, records: Sequence[Any]) -> Case:
    """Refuses a case that was edited in only one of the two places that hold its turns."""
    messages = tuple(
        Message(role=_field(record, "role", str), content=_field(record, "content", str))
        for record in records
    )
    case = replace(case, messages=messages)
    disguised = "assistant" if case.is_reply else "user"
    turns = tuple(message["content"] for message in messages if message["role"] == disguised)
    if messages and turns != (case.turns or (case.text,)):
        raise InputError("its 'messages' differ from its 'text' or 'turns'")
    return case


def steps_from_json(steps: Sequence[Any]) -> tuple[Step, ...]:
    """The steps that `steps_to_json` wrote."""
    return tuple(map(_step_from_json, steps))


def _step_from_json(record: Any) -> Step:
    return Step(
        _field(record, "name", str),
        _field(record, "params", dict, {}),
        _field(record, "drawn", dict, {}),
        tuple(map(_edit_from_json, _field(record, "edits", list, []))),
        _field(record, "source", str, "") or None,
        _texts(record, "roles"),
    )


def _edit_from_json(record: Any) -> Edit:
    return Edit(
        _field(record, "start", int),
        _field(record, "end", int),
        _field(record, "original", str),
        _field(record, "replacement", str),
        _field(record, "part", str, "") or None,
    )


def _texts(record: Mapping[str, Any], key: str) -> tuple[str, ...]:
    if key not in record:
        return ()
    texts = tuple(_field(record, key, list, []))
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{key!r} must be a list of texts")
    return texts


def _field(record: Any, key: str, kind: type, default: Any = None) -> Any:
    """A field of the type `kind`. Without a `default`, it must be there."""
    try:
        value = record.get(key)
    except AttributeError:
        raise InputError(f"an object with {key!r} was expected") from None
    if value is None and default is not None:
        return default
    if not isinstance(value, kind):
        raise InputError(f"{key!r} is missing or is no {kind.__name__}")
    return value
