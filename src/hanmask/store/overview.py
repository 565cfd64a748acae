"""The overview of a run: its mechanisms, its endpoints, and how much is still to do."""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hanmask.files.redaction import hide_secrets
from hanmask.metadata import RunMetadata
from hanmask.metrics.source import EndpointInfo, MechanismInfo, RunInfo
from hanmask.specs import first_draw
from hanmask.store.database import Database
from hanmask.store.replayed import ReplayedCounts, count_replies
from hanmask.store.rows import from_column, to_column
from hanmask.store.spending import Prices, Spending

# While this is set in a run file, a report knows that some cases still lack their outcome.
OUTCOMES_PENDING = "presenting"
ADOPTED = (
    "The results of {name} come from an earlier release, which did not record all of its options "
    "and imports. If those have changed since, ask it again with --fresh {name}."
)
_REUSED = "{count:,} results of {name} were taken from {file}. The oldest date from {day}."
_WRONG_SHAPES = (
    "Replies that an earlier release shaped in a way that changes what they say: {count:,}. "
    "Their labels may be wrong. To make them again, add: {flags}"
)
_REASONS_SHOWN = 5

_SKIPPED = """
SELECT mechanism, status, reason, count(*) FROM skipped
WHERE +seed IN (SELECT n FROM seeds) GROUP BY 1, 2, 3
"""
_MECHANISMS = """
SELECT n, spec, family, guarantee, keeps_label, source, description FROM mechanisms ORDER BY n
"""
_ENDPOINTS = """
SELECT role, name, spec, identity, scored, seat, facts, spent FROM endpoints WHERE active ORDER BY n
"""
_STORED_REPLIES = """
SELECT count(*) FROM seeds s CROSS JOIN cases c ON c.seed = s.n
CROSS JOIN outcomes o ON o."case" = c.n
WHERE NOT c.retired
AND c.mechanism = (SELECT n FROM mechanisms WHERE spec = ?) AND o.target = ? AND o.sample < ?
"""
_CASES_WITHOUT_OUTCOME = """
SELECT count(*) FROM cases c WHERE NOT retired AND NOT EXISTS (
    SELECT 1 FROM outcomes o WHERE o."case" = c.n AND o.basis != 'panel')
"""


def run_info(database: Database, metadata: RunMetadata, review_notes: Sequence[str]) -> RunInfo:
    endpoints = _endpoints(database)
    replay = any(each.spec == "replay" for each in endpoints)
    replies = count_replies(database) if replay else {}
    mechanisms = _mechanisms(database, replies)
    seeds = database.value("SELECT count(*) FROM seeds")
    return RunInfo(
        name=database.path.name,
        seeds=seeds,
        mechanisms=mechanisms,
        endpoints=endpoints,
        metadata=metadata,
        notes=(
            *database.meta("notes", ()),
            *_shape_notes(replies),
            *_endpoint_notes(database, endpoints),
            *review_notes,
        ),
        pending=_pending(database, seeds, mechanisms),
    )


@dataclass
class _Counts:
    """What became of the seeds under one mechanism."""

    cases: int = 0
    span_sources: Counter[str] = field(default_factory=Counter)
    # The cases for which the share of changed characters is known, and the sum of those shares.
    measured: int = 0
    changed: float = 0
    # The seeds that gave no case, by status and by reason.
    skipped: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)


def _mechanisms(
    database: Database, replies: Mapping[str, ReplayedCounts]
) -> tuple[MechanismInfo, ...]:
    by_mechanism = _count_by_mechanism(database)
    mechanisms = []
    for number, spec, family, guarantee, keeps_label, source, description in database.rows(
        _MECHANISMS
    ):
        counts = by_mechanism[number]
        # A mechanism that was made elsewhere has no source. It leaves with its last record.
        if not source and not counts.cases:
            continue
        of_replies = replies.get(from_column(spec), ReplayedCounts())
        mechanisms.append(
            MechanismInfo(
                spec=from_column(spec),
                family=family,
                guarantee=guarantee,
                keeps_label=tuple(json.loads(keeps_label)),
                cases=counts.cases,
                not_applicable=counts.skipped["not_applicable"],
                rejected=counts.skipped["rejected"],
                failed=counts.skipped["failed"],
                reasons=dict(counts.reasons.most_common(_REASONS_SHOWN)),
                changed=round(counts.changed / counts.measured, 9) if counts.measured else None,
                span_sources=dict(sorted(counts.span_sources.items())),
                description=from_column(description),
                replayed=of_replies.replayed,
                replay_not_applicable=of_replies.not_applicable,
                replay_unchanged=of_replies.unchanged,
                replay_changed=of_replies.mean_changed,
            )
        )
    return tuple(mechanisms)


def _count_by_mechanism(database: Database) -> defaultdict[int, _Counts]:
    by_mechanism: defaultdict[int, _Counts] = defaultdict(_Counts)
    # Counted in Python, because GROUP BY would sort all the cases in temporary files.
    for mechanism, span_source, changed in database.stream(
        "SELECT mechanism, span_source, changed FROM cases WHERE NOT retired"
    ):
        counts = by_mechanism[mechanism]
        counts.cases += 1
        if span_source:
            counts.span_sources[span_source] += 1
        if changed is not None:
            counts.measured += 1
            counts.changed += changed
    for mechanism, status, reason, seeds in database.rows(_SKIPPED):
        counts = by_mechanism[mechanism]
        counts.skipped[status] += seeds
        counts.reasons[_reason_to_show(status, from_column(reason))] += seeds
    return by_mechanism


def _reason_to_show(status: str, reason: str) -> str:
    """The reason why a seed gave no case, without anything that may quote the seed.

    Reports show reasons even where they show no text. A failure is stored as `CAUSE (DETAIL)`,
    and its detail, such as an exception's message, may hold the seed's text.
    """
    if status != "failed":
        return reason
    cause, _, _detail = reason.partition(" (")
    return cause


class _Bill(NamedTuple):
    spent: Spending
    prices: Prices | None


def _bill(spent: str, facts: Mapping[str, Any]) -> _Bill:
    return _Bill(Spending.read(spent), Prices(*facts["prices"]) if facts.get("prices") else None)


def _endpoints(database: Database) -> tuple[EndpointInfo, ...]:
    """The active endpoints. Each is charged with all that was spent under its name, also by the
    endpoints that it has replaced."""
    replaced: dict[tuple[str, str], list[_Bill]] = defaultdict(list)
    for role, name, facts_json, spent_json in database.rows(
        "SELECT role, name, facts, spent FROM endpoints WHERE NOT active"
    ):
        replaced[role, name].append(_bill(spent_json, json.loads(facts_json)))
    endpoints = []
    for role, name, spec, identity, scored, seat, facts_json, spent_json in database.rows(
        _ENDPOINTS
    ):
        facts = json.loads(facts_json)
        bill = _bill(spent_json, facts)
        earlier_bills = replaced[role, name]
        spent = sum((earlier.spent for earlier in earlier_bills), bill.spent)
        pays_for_tokens = bill.prices is not None and bill.prices.has_token_price
        endpoints.append(
            EndpointInfo(
                name=from_column(name),
                role=role,
                spec=hide_secrets(from_column(spec)),
                identity=hide_secrets(json.loads(identity)),
                scored=bool(scored),
                seat=seat,
                shares_lexicon=facts.get("shares_lexicon", False),
                shares_training=facts.get("shares_training", False),
                seen_seeds=facts.get("seen_seeds", 0),
                calls=spent.calls,
                prompt_tokens=spent.prompt_tokens,
                completion_tokens=spent.completion_tokens,
                cost=_total_cost([bill, *earlier_bills], bill.prices),
                cost_estimated=pays_for_tokens and spent.guessed_in > 0,
                latency_median=spent.latency(0.5),
                latency_p95=spent.latency(0.95),
                since=spent.since,
                reused=spent.reused,
            )
        )
    return tuple(endpoints)


def _total_cost(bills: Sequence[_Bill], current_prices: Prices | None) -> float | None:
    """The sum of the bills, or None without any prices. A bill that has no prices of its own is
    charged at the current ones."""
    costs = []
    for bill in bills:
        if prices := bill.prices or current_prices:
            costs.append(bill.spent.cost(prices))
    return round(sum(costs), 9) if costs else None


def _shape_notes(replies: Mapping[str, ReplayedCounts]) -> Iterator[str]:
    wrong = {spec: counts.wrong for spec, counts in replies.items() if counts.wrong}
    if wrong:
        # The name of a mechanism stands for all its draws.
        specs = sorted({first_draw(spec, ()) for spec in wrong})
        flags = " ".join(f"--refresh {shlex.quote(spec)}" for spec in specs)
        yield _WRONG_SHAPES.format(count=sum(wrong.values()), flags=flags)


def _endpoint_notes(database: Database, endpoints: Sequence[EndpointInfo]) -> Iterator[str]:
    for name, facts in database.rows("SELECT name, facts FROM endpoints WHERE active"):
        if json.loads(facts).get("adopted"):
            yield ADOPTED.format(name=name)
    for endpoint in endpoints:
        day, _, _time = (endpoint.since or "").partition("T")
        for file, count in endpoint.reused.items():
            yield _REUSED.format(count=count, name=endpoint.name, file=file, day=day)


def _pending(database: Database, seeds: int, mechanisms: Sequence[MechanismInfo]) -> int:
    """How many cases, replies and outcomes are still to be made."""
    found = database.rows("SELECT spec FROM mechanisms WHERE source NOTNULL")
    made_by_hanmask = {from_column(spec) for (spec,) in found}
    pending = sum(
        seeds - each.cases - each.not_applicable - each.rejected - each.failed
        for each in mechanisms
        if each.spec in made_by_hanmask
    )
    cases = {each.spec: each.cases for each in mechanisms}
    for target, facts in database.rows("SELECT n, facts FROM endpoints WHERE active"):
        for spec, samples in json.loads(facts).get("samples", {}).items():
            replies = database.value(_STORED_REPLIES, to_column(spec), target, samples)
            pending += cases[spec] * samples - replies
    if database.meta(OUTCOMES_PENDING, False):
        # The run stopped while it was writing the outcomes of its cases, so it is unfinished.
        pending += max(1, database.value(_CASES_WITHOUT_OUTCOME))
    return pending
