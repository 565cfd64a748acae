"""Counts for each row of a report, and the sums by seed that their intervals need."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hanmask.metrics.batches import Batch, Coded, Codes, Flags, Numbers, coded
from hanmask.metrics.intervals import Sums

TRANSFORMED, ALL = "transformed", "all"
# For each rate and change, a tally sums these over the seeds: 1, hits, total, hits², hits × total
# and total².
_SUMS = 6
# More would need arrays so large that getting their memory takes as long as summing them.
_CELLS_AT_ONCE = 512

SeedCounts = Callable[[Mapping[str, Numbers]], Mapping[str, Flags]]


class Rate(NamedTuple):
    """One sum of counts divided by another, as in `Rate("tp", "tp + fn")`."""

    hits: str
    total: str


class Measure:
    """What a tally keeps: these `counts` and `rates`, and the `changes` of rates against clean.

    `seed_counts` gets all that one seed has in a row, and returns the counts that are of whole
    seeds and not of cases.
    """

    def __init__(
        self,
        counts: Sequence[str],
        rates: Sequence[Rate],
        changes: Sequence[Rate] = (),
        seed_counts: SeedCounts | None = None,
    ) -> None:
        self.rates = list(dict.fromkeys(rates))
        self.changes = list(dict.fromkeys(changes))
        self.seed_counts = seed_counts
        in_rates = [name for rate in rates for side in rate for name in side.split(" + ")]
        self.counts = list(dict.fromkeys([*counts, *in_rates]))

    @cached_property
    def hits(self) -> Numbers:
        """The matrix that turns counts into each rate's hits."""
        return self._matrix([rate.hits for rate in self.rates])

    @cached_property
    def totals(self) -> Numbers:
        """The matrix that turns counts into each rate's total."""
        return self._matrix([rate.total for rate in self.rates])

    @cached_property
    def change_columns(self) -> list[int]:
        """The columns of those matrices that belong to `changes`."""
        return [self.rates.index(rate) for rate in self.changes]

    def stack(self, counts: Mapping[str, Flags]) -> Flags:
        """Return named counts as one array of outcome × member × count.

        Each count is outcome × member, or a single column that holds for all members.
        """
        return np.stack(np.broadcast_arrays(*(counts[name] for name in self.counts)), axis=2)

    def _matrix(self, sums: Sequence[str]) -> Numbers:
        matrix = np.zeros((len(self.counts), len(sums)))
        for column, names in enumerate(sums):
            for name in names.split(" + "):
                matrix[self.counts.index(name), column] = 1
        return matrix


class Split(NamedTuple):
    """Each outcome's value of a `--by` field. Where it is `paired`, a case is compared only with
    the clean cases of its seed that have the same value. Unless it is `pooled`, only each
    mechanism's own rows are counted."""

    codes: Codes
    values: Sequence[str | None]
    paired: bool = False
    pooled: bool = True


def no_split(batch: Batch) -> Split:
    """Return the split that gives every outcome the value None."""
    return Split(np.zeros(len(batch.outcomes), np.intp), [None])


class BatchCounts(NamedTuple):
    """A batch's counts, as outcome × member × count. A member is a judge or a pair of judges."""

    # Outcomes of different groups are never pooled. A group is a basis or a target.
    groups: Coded[Any]
    # What each outcome adds to the row of its own mechanism, and to the pooled rows.
    for_mechanism: Flags
    for_pooled: Flags


class TallyRow(NamedTuple):
    """The counts of one member in one row, and the sums behind its rates and changes."""

    counts: dict[str, int]
    rates: dict[Rate, Sums]
    changes: dict[Rate, Sums]


class Tally:
    """Sums by group, value of a split and mechanism. Memory grows with rows, not with outcomes."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        # Each array has a line for each member: its counts, and then the _SUMS kinds of sum, each
        # for all rates and changes.
        self._rows: dict[tuple[Any, str | None, str], Numbers] = {}

    def add(self, batch: Batch, counts: BatchCounts, split: Split | None = None) -> None:
        """Add each outcome to its mechanism's row, to `all`, and unless clean to `transformed`."""
        split = split or no_split(batch)
        groups = counts.groups
        table = groups.codes * len(split.values) + split.codes
        # A cluster is a seed's outcomes that are compared with the same clean ones.
        compared_within = table if split.paired else groups.codes
        cluster = coded((compared_within * len(batch.outcomes) + batch.seed).tolist()).codes
        clean_rates = self._clean_rates(cluster, batch.clean, counts.for_mechanism)

        names = [*batch.mechanism.values, TRANSFORMED, ALL]

        def add_to(name: Codes | int, cases: Flags, taken: Flags | slice) -> None:
            row = np.add(table * len(names), name)[taken]
            for code, sums in self._sum_by_row(row, cluster[taken], cases[taken], clean_rates):
                its_table, mechanism = divmod(code, len(names))
                group, value = divmod(its_table, len(split.values))
                key = (groups.values[group], split.values[value], names[mechanism])
                self._rows[key] = self._rows.get(key, 0) + sums

        every = slice(None)
        add_to(batch.mechanism.codes, counts.for_mechanism, every)
        if not split.pooled:
            return
        if not batch.clean.all():
            add_to(len(names) - 2, counts.for_pooled, ~batch.clean)
        add_to(len(names) - 1, counts.for_pooled, every)

    def tables(self) -> list[tuple[Any, str | None]]:
        """Return each group and value in which anything was counted, by name. None comes last."""
        width = len(self.measure.counts)
        counted = {
            (group, value)
            for (group, value, _), sums in self._rows.items()
            if sums[:, :width].any()
        }

        def order(table: tuple[Any, str | None]) -> tuple[Any, bool, str]:
            group, value = table
            return group, value is None, value or ""

        return sorted(counted, key=order)

    def row(self, group: Any, value: str | None, mechanism: str, member: int) -> TallyRow:
        """Return a row, which is all zeros if nothing was added to it."""
        measure = self.measure
        width = len(measure.counts)
        if (key := (group, value, mechanism)) in self._rows:
            line = self._rows[key][member]
        else:
            line = np.zeros(width + _SUMS * (len(measure.rates) + len(measure.changes)))
        sums = [
            Sums(seeds, total, hits, total, *products)
            for seeds, hits, total, *products in line[width:].reshape(_SUMS, -1).T.tolist()
        ]
        return TallyRow(
            counts=dict(zip(measure.counts, map(int, line[:width]), strict=True)),
            rates=dict(zip(measure.rates, sums[: len(measure.rates)], strict=True)),
            changes=dict(zip(measure.changes, sums[len(measure.rates) :], strict=True)),
        )

    def _clean_rates(self, cluster: Codes, clean: Flags, cases: Flags) -> Numbers:
        """Return the rates of the clean cases, as cluster × member × change. NaN is no rate."""
        measure = self.measure
        counts = np.zeros((cluster.max() + 1, *cases.shape[1:]))
        with_clean, sums = _sum_by_key(cluster[clean], cases[clean])
        counts[with_clean] = sums
        hits = counts @ measure.hits[:, measure.change_columns]
        totals = counts @ measure.totals[:, measure.change_columns]
        with np.errstate(invalid="ignore"):
            return hits / totals

    def _sum_by_row(
        self, row: Codes, cluster: Codes, cases: Flags, clean_rates: Numbers
    ) -> Iterator[tuple[int, Numbers]]:
        """Yield rows with what these cases add to them, laid out as in `_rows`. A row may come
        more than once."""
        # A cell is one cluster's part of one row. Intervals need each cell's hits and total.
        cells, counts = _sum_by_key(row * len(clean_rates) + cluster, cases)
        for start in range(0, len(cells), _CELLS_AT_ONCE):
            part = slice(start, start + _CELLS_AT_ONCE)
            yield from self._sum_cells(cells[part], counts[part], clean_rates)

    def _sum_cells(
        self, cells: Codes, counts: Numbers, clean_rates: Numbers
    ) -> Iterator[tuple[int, Numbers]]:
        """Return the rows of these cells, each with its sums. `cells` are in rising order."""
        measure = self.measure
        clusters = len(clean_rates)
        if measure.seed_counts:
            by_name = dict(zip(measure.counts, np.moveaxis(counts, 2, 0), strict=True))
            for name, count in measure.seed_counts(by_name).items():
                counts[:, :, measure.counts.index(name)] = count
        flat = counts.reshape(-1, len(measure.counts))
        shape = (*counts.shape[:2], len(measure.rates))
        hits = (flat @ measure.hits).reshape(shape)
        totals = (flat @ measure.totals).reshape(shape)

        # A change is over the cases whose seed has a clean rate. Its hits are those gained.
        clean_rate = clean_rates[cells % clusters]
        paired = np.where(np.isnan(clean_rate), 0.0, totals[..., measure.change_columns])
        gained = np.nan_to_num(hits[..., measure.change_columns] - paired * clean_rate)
        hits = np.concatenate([hits, gained], axis=2)
        totals = np.concatenate([totals, paired], axis=2)

        rows, starts = np.unique(cells // clusters, return_index=True)
        seeds = np.sign(totals)
        parts = (counts, seeds, hits, totals, hits**2, hits * totals, totals**2)
        sums = np.concatenate([np.add.reduceat(part, starts) for part in parts], axis=2)
        return zip(rows.tolist(), sums, strict=True)


def _sum_by_key(keys: Codes, cases: Flags) -> tuple[Codes, Numbers]:
    """Return the distinct keys in rising order, and for each the sum of its cases."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    sums = cases[order].astype(np.float64)
    if len(distinct) < len(keys):
        sums = np.add.reduceat(sums, starts)
    return distinct, sums
