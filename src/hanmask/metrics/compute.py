"""The pass over a run that gives a report its metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hanmask.errors import unknown
from hanmask.metrics.batches import Batch, batches
from hanmask.metrics.between_judges import BetweenJudges
from hanmask.metrics.categories import Categories
from hanmask.metrics.examples import Chooser
from hanmask.metrics.judges import JudgeRows, Thresholds
from hanmask.metrics.layout import FIELDS, Fields, Splits, mark_contrary, split_by
from hanmask.metrics.packed_cases import Packed, pack
from hanmask.metrics.ranking import Ranking
from hanmask.metrics.references import References, clean_mechanism
from hanmask.metrics.reviewed import Reviewed
from hanmask.metrics.scores import Curve, ScoreBook, Scores
from hanmask.metrics.source import RunInfo, Source
from hanmask.metrics.tally import Split
from hanmask.metrics.targets import TargetRows
from hanmask.metrics.wordings import WORDING_FIELDS
from hanmask.records import CLEAN, Label


@dataclass(frozen=True)
class ReportOptions:
    """The options that change a report's metrics. `hanmask.report` describes them."""

    by: Sequence[str]
    controversial: Label
    include_marked: bool
    at_fpr: float | None


class PageData(NamedTuple):
    """What only the HTML page shows."""

    cases: Packed
    # Rows like those of `--by style`. The pooled ones may be missing.
    styles: list[Fields]
    # By judge, basis and mechanism.
    curves: Mapping[tuple[str, str, str], Curve]


class RunMetrics(NamedTuple):
    """All that a pass over a run gives."""

    # The tables of the JSON report, by their keys.
    tables: dict[str, Any]
    # For each judge, how many outcomes still wait for it.
    not_asked: Mapping[str, int]
    page_data: PageData | None


def compute_metrics(
    source: Source, info: RunInfo, options: ReportOptions, *, texts: Source | None
) -> RunMetrics:
    """Read a run a batch at a time, and return its metrics.

    `info` is the source's, less any judges that are not wanted. The cases of `page_data` are read
    from `texts`: the same run as it is stored, which is the quickest to read. Without `texts` there
    is no `page_data`.
    """
    references = References(info, options.controversial)
    entries = [entry for entry in info.endpoints if entry.role == "judge"]
    scored = [entry.name for entry in entries if entry.scored]
    judges = scored + [entry.name for entry in entries if not entry.scored]
    thresholds = None
    if options.at_fpr is not None:
        thresholds = _thresholds(source, judges, references, options.at_fpr)

    collector = _Collector(info, options, judges, scored, thresholds, examples=texts is not None)
    for batch in batches(source, judges, references):
        collector.add(batch)
    collector.check_fields()
    tables = collector.tables()
    page_data = None if texts is None else collector.page_data(texts)
    return RunMetrics(tables, collector.not_asked, page_data)


class _Collector:
    """Hands each batch to everything that counts it. `judges` starts with the `scored` ones."""

    def __init__(
        self,
        info: RunInfo,
        options: ReportOptions,
        judges: Sequence[str],
        scored: Sequence[str],
        thresholds: Thresholds | None,
        *,
        examples: bool,
    ) -> None:
        self._info = info
        self._by = options.by
        self._judges = judges
        self._scored = scored
        self._examples = examples
        self._judge_rows = JudgeRows(info, thresholds, options.include_marked)
        self._target_rows = TargetRows(info, judges, options.include_marked)
        self._between_judges = BetweenJudges(info, scored, options.include_marked)
        self._ranking = Ranking(info, scored, options.include_marked, options.at_fpr)
        self._reviewed = Reviewed(info, scored)
        self._categories = Categories(scored)
        self._reply_readers: list[str] = []
        if any(entry.role == "target" for entry in info.endpoints):
            self._reply_readers = [name for name in self._target_rows.readers if name]
        self._chooser = Chooser(len(scored), self._reply_readers, cases=examples)
        self._known_fields = {*FIELDS, *WORDING_FIELDS}
        self.not_asked = {
            entry.name: 0
            for entry in info.endpoints
            if entry.role == "judge" and (entry.scored or entry.seat == "panel")
        }

    def add(self, batch: Batch) -> None:
        splits = self._splits(batch)
        self._categories.add(batch)
        self._judge_rows.add(batch, splits)
        self._target_rows.add(batch, splits)
        self._between_judges.add(batch)
        self._ranking.add(batch)
        self._reviewed.add(batch)
        for name in self.not_asked:
            self.not_asked[name] += batch.not_asked(name)
        # It also finds the seeds that all judges missed.
        if self._examples or len(self._scored) > 1:
            self._chooser.add(batch)
        if not self._known_fields.issuperset(self._by):
            self._known_fields.update(*(outcome.tags for outcome in batch.outcomes))

    def check_fields(self) -> None:
        """Raise InputError for a `by` field that is neither built in nor a tag of any outcome."""
        for field in self._by:
            if field not in self._known_fields:
                raise unknown("--by field", field, self._known_fields)

    def tables(self) -> dict[str, Any]:
        judges = [row for _, row in self._judge_rows.rows()]
        targets = [row for _, row in self._target_rows.rows()]
        breakdowns = [row for field in self._by for row in self._breakdown(field)]
        mark_contrary([*judges, *targets, *breakdowns])
        return {
            "judges": judges,
            "targets": targets,
            "breakdowns": breakdowns,
            "agreement": list(self._between_judges.agreement()),
            "missed_by_all": self._missed_by_all(),
            "categories": list(self._categories.rows()),
            "review": self._reviewed.summary(),
            "ranking": list(self._ranking.rows()),
        }

    def page_data(self, source: Source) -> PageData:
        by_style = (*self._judge_rows.rows("style"), *self._target_rows.rows("style"))
        styles = [{"value": value, "contrary": [], **row} for value, row in by_style]
        columns = [*self._scored, *self._reply_readers]
        empty = Packed(self._judges, columns, len(self._scored), self._chooser.outcomes)
        return PageData(pack(source, self._chooser, empty), styles, self._judge_rows.curves())

    def _splits(self, batch: Batch) -> Splits:
        splits: dict[str | None, Split | None] = {None: None}
        for field in self._by:
            splits[field] = split_by(field, batch, self._info)
        # The HTML page always has a table of each mechanism's styles.
        if self._examples and "style" not in splits and any(each.style for each in batch.outcomes):
            splits["style"] = split_by("style", batch, self._info)._replace(pooled=False)
        return splits

    def _breakdown(self, field: str) -> list[Fields]:
        tables = {"judges": self._judge_rows.rows(field), "targets": self._target_rows.rows(field)}
        return [
            {"by": field, "value": value, "table": table, **row}
            for table, rows in tables.items()
            for value, row in rows
        ]

    def _missed_by_all(self) -> list[Fields]:
        rows = list(self._between_judges.misses())
        for row in rows:
            name = clean_mechanism(self._info) if row["mechanism"] == CLEAN else row["mechanism"]
            row["seed_ids"] = self._chooser.missed_seeds(row["basis"], name)
        return rows


def _thresholds(
    source: Source, judges: Sequence[str], references: References, fpr: float
) -> Thresholds:
    """Return the threshold that gives each judge this FPR on clean text, on each basis.

    A threshold must be known before cases are counted against it, so this reads the run itself.
    """
    scores = ScoreBook()
    bases: set[str] = set()
    for batch in batches(source, judges, references):
        scores.add(batch, batch.marked)
        bases.update(batch.basis.values)
    clean = [clean_mechanism(source.info)]
    mechanisms = [entry.spec for entry in source.info.mechanisms]

    def threshold(judge: str, basis: str) -> float | None:
        safe_clean, _ = scores.of((judge, basis, None), clean, pooled=False)
        every_score = Scores(scores.of((judge, basis, None), mechanisms, pooled=False))
        return safe_clean.threshold(fpr, every_score)

    return {(judge, basis): threshold(judge, basis) for judge in judges for basis in bases}
