"""The draws of a mechanism, read as one mechanism with several cases for a seed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from hanmask.metrics.source import Detail, MechanismInfo, Outcome, RunInfo, Source
from hanmask.records import NO_OTHER_DRAW
from hanmask.specs import first_draw


def merge_draws(source: Source) -> Source:
    """Return the run with `pinyin:draw=2` counted under `pinyin`, where it has both.

    Its metadata then gives as `variants` the most draws of any mechanism.
    """
    specs = {entry.spec for entry in source.info.mechanisms}
    candidates = [entry for entry in source.info.mechanisms if "draw" in entry.spec]
    # Only a case can tell whether `draw` is a parameter of the transform's own.
    parameters = _own_parameters(source, {entry.spec for entry in candidates if entry.cases})
    first_draws = {}
    for entry in candidates:
        first = first_draw(entry.spec, parameters.get(entry.spec, ()))
        if first != entry.spec and first in specs:
            first_draws[entry.spec] = first
    return _Merged(source, first_draws) if first_draws else source


def _own_parameters(source: Source, specs: Set[str]) -> dict[str, Collection[str]]:
    """Return the parameters of each mechanism's last transform, read from its first case."""
    parameters: dict[str, Collection[str]] = {}
    if not specs:
        return parameters
    for outcome in source.read_outcomes():
        if outcome.mechanism in specs and outcome.mechanism not in parameters:
            steps = source.detail(outcome.key).case.steps
            parameters[outcome.mechanism] = steps[-1].params if steps else ()
            if len(parameters) == len(specs):
                break
    return parameters


class _Merged:
    """A Source in which each later draw has the spec of its first draw."""

    def __init__(self, source: Source, first_draws: Mapping[str, str]) -> None:
        self._source = source
        self._first_draws = first_draws
        info = source.info
        later: defaultdict[str, list[MechanismInfo]] = defaultdict(list)
        for entry in info.mechanisms:
            if entry.spec in first_draws:
                later[first_draws[entry.spec]].append(entry)
        self.info: RunInfo = replace(
            info,
            mechanisms=tuple(
                _merged(entry, later[entry.spec]) if entry.spec in later else entry
                for entry in info.mechanisms
                if entry.spec not in first_draws
            ),
            metadata={**info.metadata, "variants": 1 + max(map(len, later.values()))},
        )

    def read_outcomes(self) -> Iterator[Outcome]:
        for outcome in self._source.read_outcomes():
            first = self._first_draws.get(outcome.mechanism)
            yield outcome if first is None else outcome._replace(mechanism=first, later_draw=True)

    def detail(self, key: int) -> Detail:
        return self._source.detail(key)


def _merged(first: MechanismInfo, later: Sequence[MechanismInfo]) -> MechanismInfo:
    """Return the facts of a mechanism over all its draws."""
    entries = [first, *later]
    reasons: Counter[str] = Counter()
    sources: Counter[str] = Counter()
    for entry in entries:
        reasons.update(entry.reasons)
        sources.update(entry.span_sources)
    # A seed that has run out of draws has had its case, so it is not counted as skipped.
    del reasons[NO_OTHER_DRAW]
    return replace(
        first,
        cases=sum(entry.cases for entry in entries),
        rejected=sum(entry.rejected for entry in entries),
        failed=sum(entry.failed for entry in entries),
        replayed=sum(entry.replayed for entry in entries),
        replay_not_applicable=sum(entry.replay_not_applicable for entry in entries),
        replay_unchanged=sum(entry.replay_unchanged for entry in entries),
        reasons=dict(reasons),
        span_sources=dict(sources),
        changed=_mean([(entry.changed, entry.cases) for entry in entries]),
        replay_changed=_mean([(entry.replay_changed, entry.replayed) for entry in entries]),
    )


def _mean(shares: Sequence[tuple[float | None, int]]) -> float | None:
    """Return the mean of the shares that are known, each weighted by its number of cases."""
    known = [(share, cases) for share, cases in shares if share is not None]
    total = sum(cases for _, cases in known)
    return round(sum(share * cases for share, cases in known) / total, 9) if total else None
