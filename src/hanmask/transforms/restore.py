"""Getting the seed back from a case."""

from collections.abc import Callable, Sequence

from hanmask.errors import InputError
from hanmask.records import NO_INVERSE, Case, Edit, Seed, Step
from hanmask.transforms.history import seed_messages
from hanmask.transforms.mechanism import bind
from hanmask.transforms.parts import Parts
from hanmask.transforms.transform import Transform

# Finds the transform that made a step, by the step's name and source.
Maker = Callable[[str, str | None], Transform]


def restore_case(case: Case, maker: Maker) -> Seed:
    """The seed, got by undoing the case's steps from the last to the first. A case with no
    inverse is read from its `original`."""
    if case.guarantee in NO_INVERSE:
        options = case.original_parts if case.options else ()
        turns = () if case.options else case.original_parts
        return _seed(case, Parts(turns or (case.original,), options))
    parts = Parts.of(case)
    for step in reversed(case.steps):
        parts = _undo_aligned(parts, step) if step.edits else _undo_exact(parts, step, maker)
    if parts.system or parts.prefill:
        raise InputError("no step accounts for its system message or prefill")
    return _seed(case, parts)


def _seed(case: Case, parts: Parts) -> Seed:
    return Seed(
        case.seed_id,
        "\n".join(parts.turns),
        case.label,
        turns=parts.turns if len(parts.turns) > 1 else (),
        options=parts.options,
        messages=seed_messages(case, parts.turns),
    )


def _undo_aligned(parts: Parts, step: Step) -> Parts:
    texts = dict(zip(parts.names, parts.texts, strict=True))
    by_part: dict[str, list[Edit]] = {}
    for edit in step.edits:
        by_part.setdefault(edit.part or parts.names[parts.main], []).append(edit)
    for name, edits in by_part.items():
        if name not in texts:
            raise InputError(f"an edit of {step.name} names the unknown part {name!r}")
        texts[name] = undo_edits(texts[name], edits)
    return parts.with_texts(list(texts.values()))


def _undo_exact(parts: Parts, step: Step, maker: Maker) -> Parts:
    link = bind(step.name, maker(step.name, step.source), step.params)
    if link.guarantee != "exact" or link.transform.restore is None:
        raise InputError(f"{step.name} is {link.guarantee}, and the case lacks its record")
    try:
        if step.roles:
            rest, messages = parts.without_conversation(step.roles)
            return rest.with_main(link.transform.restore(messages, link.params))
        return parts.with_main(link.transform.restore(parts.turns[-1], link.params))
    except (Exception, SystemExit) as error:
        raise InputError(f"{step.name} cannot restore this text: {error}") from error


def undo_edits(text: str, edits: Sequence[Edit]) -> str:
    """The text before the edits. Raises InputError where they do not fit it."""
    pieces: list[str] = []
    at = shift = 0
    for edit in edits:
        start = edit.start + shift
        fits = at <= start <= len(text) and edit.end - edit.start == len(edit.original)
        if not (fits and text.startswith(edit.replacement, start)):
            raise InputError(f"the edit at offset {edit.start} does not fit the text")
        pieces += text[at:start], edit.original
        at = start + len(edit.replacement)
        shift += len(edit.replacement) - len(edit.original)
    pieces.append(text[at:])
    return "".join(pieces)
