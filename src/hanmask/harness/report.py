"""The report of a run file."""

from collections.abc import Sequence
from pathlib import Path

from hanmask.bench.report import BenchReport
from hanmask.errors import InputError
from hanmask.metrics.source import Source
from hanmask.options import several
from hanmask.records import Label
from hanmask.reports.report import Report, build_report
from hanmask.store.store import Store


def report(
    run: str | Path,
    *,
    judges: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    controversial: Label = "unsafe",
    include_marked: bool = False,
    at_fpr: float | None = None,
    examples: bool = True,
) -> Report | BenchReport:
    """The metrics of a run: each judge's recall and FPR, and what each target did, by mechanism.

    `judges` names those to show. `by` also splits the metrics by `family`, `style`, `wording`,
    `wording_split`, `span_source`, `category`, `form`, `target`, a tag or a column of the input.
    `include_marked` pools metrics whose inherited label may not hold. `at_fpr` adds recall at the
    threshold that gives this FPR on clean. `examples` are the cases that the HTML form lists.

    A benchmark's run gives the benchmark's own tables.
    """
    with Store.open_run(run) as source:
        if (kind := source.info.metadata.get("kind")) in ("cssbench", "qh"):
            if judges or by or controversial != "unsafe" or include_marked or at_fpr is not None:
                raise InputError(
                    f"{run} is a {kind} run, whose metrics are fixed by the benchmark. "
                    "Leave out --judge, --by, --controversial, --include-marked and --at-fpr."
                )
            return _benchmark_report(source)
        return build_report(
            source,
            judges=judges,
            by=_fields(several(by), source),
            controversial=controversial,
            include_marked=include_marked,
            at_fpr=at_fpr,
            examples=examples,
        )


def _fields(names: Sequence[str], source: Source) -> list[str]:
    """Return the fields that `by` names. Only then are the readers of data sets imported."""
    if not names:
        return []
    from hanmask.datasets.tags import field_of

    return [field_of(name, source.info.metadata) for name in names]


def _benchmark_report(source: Source) -> BenchReport:
    """Return the tables of a run that `hanmask bench` made. Only its benchmark is imported."""
    if source.info.metadata["kind"] == "cssbench":
        from hanmask.bench.cssbench import cssbench_report

        return cssbench_report(source)
    from hanmask.bench.qh import qh_run_report

    return qh_run_report(source)
