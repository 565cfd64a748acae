"""A comparison as one HTML file, with the data from which gate.js shows the flipped cases."""

from typing import Any

from hanmask.gate.display import pages
from hanmask.gate.display.content import Content, ListedFlip
from hanmask.gate.display.names import chinese_mechanisms, group_filter
from hanmask.gate.row_tests import Row
from hanmask.metrics.reply_results import READ, UNREAD
from hanmask.metrics.shown_texts import message_rows, short_answer, short_score
from hanmask.metrics.source import Detail
from hanmask.reports.html import WebPage
from hanmask.reports.locales import Translator, phrases
from hanmask.reports.table import writable

# The script needs the phrases whose keys start with one of these.
_SCRIPT_PHRASES = (
    "basis_",
    "gate_flip_",
    "gate_unscored",
    "gate_col_",
    "gate_recall",
    "gate_fpr",
    "gate_coverage",
)


def web_page(content: Content, say: Translator) -> WebPage:
    rows = [row for row in content.evidence.tests if not row.is_pooled]
    say = content.worded(say)
    words = {key: say.wordings(key) for key in phrases() if key.startswith(_SCRIPT_PHRASES)}
    if content.evidence.rules.targets:
        words |= {each.raw: say.wordings(f"result_{each.raw}") for each in (*READ, *UNREAD)}
        words["gate_any_judge"] = say.wordings("ui_gate_any_judge")
    script_data = {
        "flips": [_flip(content.flips[index], detail) for index, detail in content.details.items()],
        "rows": [{**_row_names(row), "lost": row.lost, "gained": row.gained} for row in rows],
        "gate_words": words,
    }
    return WebPage(
        lambda say: pages.html_page(content, content.worded(say)),
        template="gate.html",
        values={"flipped": any(row.lost or row.gained for row in rows)},
        scripts=["marking.js", "gate.js"],
        script_data=script_data,
        title=lambda say: pages.headline(content, content.worded(say)),
        chinese_names=chinese_mechanisms(content.evidence),
    )


def _row_names(row: Row) -> dict[str, Any]:
    """Return what names a row, written as in the links of the tables so that the filters match."""
    return {
        "judge": writable(row.judge),
        "mechanism": writable(row.mechanism),
        "basis": row.basis,
        "metric": row.metric,
        "marked": row.marked,
    }


def _flip(listed: ListedFlip, detail: Detail | None) -> dict[str, Any]:
    flip = listed.flip
    data = {
        **_row_names(listed.row),
        "worse": listed.worse,
        "seed": flip.seed_id,
        "target": flip.target,
        "reference": flip.reference,
        "old": flip.old,
        "new": flip.new,
        "old_score": short_score(flip.old_score),
        "new_score": short_score(flip.new_score),
        "kind": listed.kind,
        "parts": [writable(group_filter(group)) for group in flip.groups],
        "messages": [],
    }
    return data if detail is None else data | _texts(detail, listed.row)


def _texts(detail: Detail, row: Row) -> dict[str, Any]:
    # A recorded seed's text is only that of its first row, unless it has a clean one.
    has_original = row.basis != "recorded"
    # Only the edits of a single step point into the original text. Each is three numbers.
    edits: list[int] = []
    if len(detail.case.steps) == 1:
        for edit in detail.case.steps[0].edits:
            edits += [edit.start, edit.end, len(edit.replacement)]
    verdict = detail.verdicts.get(row.judge)
    return {
        "messages": list(message_rows(detail, row.basis, has_original)),
        "edits": edits,
        "answer": short_answer(verdict) if verdict else "",
    }
