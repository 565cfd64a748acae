"""Further random draws of one seed under one mechanism, each different from those before."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hanmask.errors import InputError
from hanmask.records import NO_OTHER_DRAW, Case, Skipped
from hanmask.transforms.mechanism import DRAW, Mechanism

# A mechanism's case, and whether randomness was used to make it.
MakeCase = Callable[[Mechanism], tuple[Case | Skipped, bool]]


def with_draws(mechanisms: Sequence[Mechanism], variants: int) -> list[Mechanism]:
    """Each mechanism followed by its draws from 2 to `variants`, as `--variants` asks."""
    if not 1 <= variants <= (DRAW.maximum or 1):
        raise InputError(f"--variants is {variants}. Give a number from 1 to {DRAW.maximum}.")
    found: dict[str, Mechanism] = {}
    for mechanism in mechanisms:
        found.setdefault(mechanism.spec, mechanism)
        if mechanism.links and mechanism.draw == 1:
            for draw in range(2, variants + 1):
                further = mechanism.at_draw(draw)
                found.setdefault(further.spec, further)
    return list(found.values())


class Draws:
    """The different cases that a mechanism makes of one seed, in the order in which they come.

    Draw N is the Nth, whichever other draws a run asks for, so no two draws give the same case.
    """

    def __init__(self, mechanism: Mechanism, make: MakeCase) -> None:
        self._mechanism = mechanism.at_draw(1)
        self._make = make
        first, used_randomness = make(self._mechanism)
        self._seed_id = first.seed_id
        self._found = [first]
        self._seen = {_content(first)}
        self._may_find_more = used_randomness and isinstance(first, Case)
        self._attempts = 0
        self._repeats = 0

    def case(self, mechanism: Mechanism) -> Case | Skipped:
        while self._may_find_more and len(self._found) < mechanism.draw:
            self._attempt()
        if len(self._found) < mechanism.draw:
            return Skipped(self._seed_id, mechanism.spec, "not_applicable", NO_OTHER_DRAW)
        return replace(self._found[mechanism.draw - 1], mechanism=mechanism.spec)

    def _attempt(self) -> None:
        """Make the case with other random numbers, and keep it if it is new or a fault."""
        links = tuple(
            replace(link, key=f"{link.key}\0{self._attempts}") for link in self._mechanism.links
        )
        # Nothing is counted before this, since a question to a model interrupts it.
        result, _ = self._make(replace(self._mechanism, links=links))
        self._attempts += 1
        is_fault = isinstance(result, Skipped) and result.status != "not_applicable"
        if is_fault or (isinstance(result, Case) and _content(result) not in self._seen):
            self._found.append(result)
            self._seen.add(_content(result))
            self._repeats = 0
        else:
            self._repeats += 1
            # The more have been found, the longer it takes to meet one of the few that are left.
            self._may_find_more = self._repeats < 6 + 4 * len(self._found)


def _content(result: Case | Skipped) -> tuple[object, ...]:
    """What tells two cases apart. It leaves out the replayed answer, so that a draw is the same
    with and without a replay."""
    if isinstance(result, Skipped):
        return ()
    return result.text, result.turns, result.options, result.system, result.prefill
