"""A quick way to read the texts of many outcomes, which a `Source` may offer."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from hanmask.records import Seed, Step

# For each step of a case, its edits as start, end, original and replacement. Plain tuples are
# made in half the time of Step and Edit.
EditsByStep = Sequence[Sequence[tuple[int, int, str, str]]]


def edits_by_step(steps: Sequence[Step]) -> EditsByStep:
    return [
        [(edit.start, edit.end, edit.original, edit.replacement) for edit in step.edits]
        for step in steps
    ]


class BriefVerdict(NamedTuple):
    """What a page shows of a `Verdict`. It is made in a fifth of the time."""

    label: str
    raw: str
    score: float | None
    categories: Sequence[str]


class Prompt(NamedTuple):
    """A lighter `Detail`, for an outcome whose seed and conversation are one text each."""

    seed: Seed
    text: str
    edits: EditsByStep
    verdicts: Mapping[str, BriefVerdict]


@runtime_checkable
class PromptSource(Protocol):
    def prompts(self, keys: Collection[int]) -> Mapping[int, Prompt]:
        """Those of these outcomes that are a single prompt, by key. Use `detail` for the rest."""
