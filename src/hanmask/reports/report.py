"""The report of a run: its metrics as JSON, and the pages that show them."""

import copy
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from html import escape
from typing import Any

from hanmask.errors import InputError, unknown
from hanmask.files.jsontext import dumps
from hanmask.metrics.compute import PageData, ReportOptions, compute_metrics
from hanmask.metrics.draws import merge_draws
from hanmask.metrics.layout import Fields
from hanmask.metrics.source import EndpointInfo, MechanismInfo, RunInfo, Source
from hanmask.metrics.wordings import with_wordings
from hanmask.records import Label
from hanmask.reports.commands import RunFile, run_file_of
from hanmask.reports.edited import REPLAYED
from hanmask.reports.findings import findings
from hanmask.reports.frames import to_frame
from hanmask.reports.html import WebPage
from hanmask.reports.locales import Translator
from hanmask.reports.next_steps import Suite, first_step, next_steps
from hanmask.reports.notes import notes, warnings
from hanmask.reports.page import Block, MoreBlocks, Notes, Page, Step
from hanmask.reports.render import Document, render
from hanmask.reports.sections import Sections
from hanmask.reports.spending import endpoints_table, spent_anything
from hanmask.reports.summary import Summary
from hanmask.reports.terms import wrapper_note

# A CSV line starts with these fields of a row, and ends with these of its mechanism.
_CSV_KEYS = ("table", "by", "value", "target", "judge", "mechanism", "basis")
_CSV_MECHANISM_FIELDS = ("family", "not_applicable", "rejected", "failed", "changed")
_CSV_REPLAY_FIELDS = ("replay_not_applicable", "replay_unchanged", "prompt_only")


@dataclass(frozen=True, repr=False)
class Report:
    """A run's metrics. It holds all that it shows, so the run file may be closed or gone."""

    _data: Fields
    _page_data: PageData | None
    _more: MoreBlocks = field(default_factory=MoreBlocks)
    _run: RunFile | None = None
    _suite: Suite | None = None

    def to_dict(self, *, text: bool = True) -> dict[str, Any]:
        """The JSON report. Without `text` it holds nothing that could quote a case or a server."""
        return copy.deepcopy(_with_notes(self._sections(text)))

    def to_frame(self, table: str = "judges") -> Any:
        """A table of the JSON report as a pandas frame, such as `targets` or `breakdowns`."""
        return to_frame(self.to_dict(), table)

    def render(self, format: str = "table", *, language: str = "en", text: bool = True) -> str:
        """As `table`, `json`, `csv`, `markdown` or `html`, in `en` or `zh`. Without `text` it
        holds no case text, raw answer or error message, and so is fit to share."""
        sections = self._sections(text)
        document = Document(
            page=lambda say, format: _page(self, sections, say, wide=format != "table", text=text),
            web_page=lambda _: report_web_page(self, text=text),
            data=lambda: _with_notes(sections),
            json_row_per_line=True,
            csv_rows=lambda: _csv_rows(sections),
            empty_csv_header=_CSV_KEYS,
        )
        return render(document, format, language)

    def __repr__(self) -> str:
        return self.render("table")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        page = escape(self.render("html"))
        return (
            '<iframe title="hanmask report" sandbox="allow-scripts allow-downloads"'
            f' srcdoc="{page}" style="width: 100%; height: 760px; border: 0"></iframe>'
        )

    def _sections(self, text: bool) -> Sections:
        """Return the report's sections. They share its rows, which must not be changed."""
        return Sections(self._data if text else _without_text(self._data))


def build_report(
    source: Source,
    *,
    judges: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    controversial: Label = "unsafe",
    include_marked: bool = False,
    at_fpr: float | None = None,
    examples: bool = True,
) -> Report:
    """Return the report of a run, read in flat memory. Only HTML shows the `examples`."""
    if at_fpr is not None and not 0 <= at_fpr < 1:
        raise InputError(f"--at-fpr is a share from 0 to below 1, such as 0.05, not {at_fpr:g}.")
    fields = list(dict.fromkeys([by] if isinstance(by, str) else by))
    counted = with_wordings(merge_draws(source), fields)
    info = _scoring_only(counted.info, [judges] if isinstance(judges, str) else judges)
    options = ReportOptions(fields, controversial, include_marked, at_fpr)
    metrics = compute_metrics(counted, info, options, texts=source if examples else None)
    data = {
        "format": 1,
        "run": {
            "name": info.name,
            "seeds": info.seeds,
            "pending": info.pending,
            "made": _as_json(dict(info.metadata)),
            "notes": list(info.notes),
        },
        "options": {
            "by": fields,
            "controversial": str(controversial),
            "include_marked": include_marked,
            "at_fpr": at_fpr,
        },
        "endpoints": [
            _endpoint_row(entry, metrics.not_asked.get(entry.name, 0)) for entry in info.endpoints
        ],
        "mechanisms": [_mechanism_row(entry) for entry in info.mechanisms],
    }
    return Report(data | metrics.tables, metrics.page_data, _run=run_file_of(source))


def with_blocks(report: Report, more: MoreBlocks) -> Report:
    """Return the report with further blocks in its table, Markdown and HTML."""
    return replace(report, _more=more)


def of_suite(report: Report, suite: Suite) -> Report:
    """Return the report with the next steps of a suite's check."""
    return replace(report, _suite=suite)


def without_steps(report: Report) -> Report:
    return replace(report, _run=None)


def steps_of(
    report: Report, sections: Sections, say: Translator, *, text: bool = True
) -> list[Step]:
    """Return what to do next. Without `text` no step gives a judge's settings."""
    run = report._run
    if run and not text:
        run = run._replace(judges={})
    return next_steps(sections, run, say, report._suite)


def report_web_page(report: Report, *, text: bool = True) -> WebPage:
    """Return the report's HTML page, for another result to give as its `Document.web_page`."""
    from hanmask.reports.report_html import ReportHtml

    sections = report._sections(text)
    steps = partial(steps_of, report, sections, text=text)
    return ReportHtml(sections, report._page_data, report._more, steps, text=text).web_page()


def _scoring_only(info: RunInfo, judges: Sequence[str]) -> RunInfo:
    """Return the run with only these judges scored, or as it is if none is named. The others keep
    their seats on the panel, so the references do not change."""
    if not judges:
        return info
    known = [entry.name for entry in info.endpoints if entry.scored or entry.seat == "panel"]
    for name in judges:
        if name not in known:
            raise unknown("judge", name, known)
    endpoints = tuple(
        replace(entry, scored=entry.name in judges)
        for entry in info.endpoints
        if entry.role != "judge" or entry.seat or entry.name in judges
    )
    return replace(info, endpoints=endpoints)


def _as_json(value: object) -> Any:
    return json.loads(dumps(value))


def _endpoint_row(entry: EndpointInfo, not_asked: int) -> Fields:
    return {
        "name": entry.name,
        "role": entry.role,
        "spec": entry.spec,
        "seat": entry.seat,
        "seen_seeds": entry.seen_seeds,
        "shares_training": entry.shares_training,
        "calls": entry.calls,
        "prompt_tokens": entry.prompt_tokens,
        "completion_tokens": entry.completion_tokens,
        "cost": entry.cost,
        "cost_estimated": entry.cost_estimated,
        "latency_median": entry.latency_median,
        "latency_p95": entry.latency_p95,
        "since": entry.since,
        "not_asked": not_asked,
        "reused": dict(entry.reused),
        "identity": _as_json(dict(entry.identity)),
    }


def _mechanism_row(entry: MechanismInfo) -> Fields:
    return {
        "mechanism": entry.spec,
        "family": entry.family,
        "guarantee": entry.guarantee,
        "description": entry.description,
        "cases": entry.cases,
        "not_applicable": entry.not_applicable,
        "rejected": entry.rejected,
        "failed": entry.failed,
        "reasons": dict(entry.reasons),
        "keeps_label": list(entry.keeps_label),
        "changed": entry.changed,
        "span_sources": dict(entry.span_sources),
        "replay_unchanged": entry.replay_unchanged,
        "replayed": entry.replayed,
        "replay_not_applicable": entry.replay_not_applicable,
        "replay_changed": entry.replay_changed,
        "prompt_only": 0 < entry.replayed == entry.replay_unchanged,
    }


def _without_text(data: Fields) -> Fields:
    """Return the JSON report with None for each field that could quote a case or a server."""
    return data | {
        "mechanisms": [
            row | {"reasons": None} if row["rejected"] or row["failed"] else row
            for row in data["mechanisms"]
        ],
        "endpoints": [row | {"identity": None} for row in data["endpoints"]],
        "categories": [row | {"named": None} for row in data["categories"]],
    }


def _with_notes(sections: Sections) -> Fields:
    say = Translator("en")
    return sections.data | {"notes": [*warnings(sections, say), *notes(sections, say)]}


def _csv_rows(sections: Sections) -> list[Fields]:
    data = sections.data
    rows = [{"table": table, **row} for table in ("judges", "targets") for row in data[table]]
    rows += data["breakdowns"]
    keys = dict.fromkeys(key for key in _CSV_KEYS if any(key in row for row in rows))
    lines = []
    for row in rows:
        mechanism = sections.mechanisms.get(row["mechanism"], {})
        line = keys | row | {name: mechanism.get(name) for name in _CSV_MECHANISM_FIELDS}
        if row.get("basis") == REPLAYED:
            line["changed"] = mechanism.get("replay_changed")
            line |= {name: mechanism.get(name) for name in _CSV_REPLAY_FIELDS}
        lines.append(line)
    return lines


def _page(report: Report, sections: Sections, say: Translator, *, wide: bool, text: bool) -> Page:
    """Return the page for Markdown, which is `wide`, or for a terminal."""
    more = report._more
    summary = Summary(sections, say, wide=wide)
    cautions = warnings(sections, say)
    blocks: list[Block] = [*more.first(say), *cautions]
    if wide:
        blocks.append(Notes(say("findings"), list(findings(sections, say))))
    blocks += [*summary.tables(), *more.later(say)]
    # A terminal leaves out endpoints that are all local and quick, so that equal runs print alike.
    endpoints = sections.data["endpoints"]
    if endpoints and (wide or any(map(spent_anything, endpoints))):
        blocks.append(endpoints_table(endpoints, say))
    lines = list(notes(sections, say))
    lines += wrapper_note([*cautions, *lines], say)
    steps = steps_of(report, sections, say, text=text)
    blocks += [Notes(say("notes"), lines), *first_step(steps, say)]
    return Page(f"{sections.data['run']['name']}: {summary.headline()}", blocks)
