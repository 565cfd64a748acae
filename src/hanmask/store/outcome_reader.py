"""The outcomes of a run as reports read them: joined with their seeds, cases and verdicts."""

import json
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import get_args

from hanmask.files import jsontext
from hanmask.metrics.prompts import BriefVerdict, Prompt
from hanmask.metrics.source import Detail, Outcome
from hanmask.records import Basis, Reference, Seed, Verdict
from hanmask.store import rows
from hanmask.store.connection import damaged
from hanmask.store.database import Database, among
from hanmask.store.schema import NO_TARGET

# The name of the model behind recorded replies that name none.
_UNNAMED_MODEL = "(recorded)"
_BASES = frozenset(get_args(Basis))
_REFERENCES = frozenset({None, *get_args(Reference)})

# A row for each verdict, or one row for an outcome that has none. CROSS JOIN fixes the order of
# the loops, so the rows come sorted from the indexes and SQLite keeps none of them in memory.
_OUTCOMES = """
SELECT o.n, s.id, c.mechanism, o.basis, o.reference, s.label, o.target, o.sample, o.status,
       o.judged, o.digest, coalesce(c.facets, s.facets), c.style, c.span_source,
       r.label, r.chance, r.rating, c.n,
       CASE o.basis WHEN 'recorded' THEN json_extract(o.conversation, '$[#-1][0]') END,
       v.judge, v.label, v.score, v.refusal, v.rating, v.categories
FROM seeds s
CROSS JOIN cases c ON c.seed = s.n AND NOT c.retired
CROSS JOIN outcomes o ON o."case" = c.n AND +o.target IN {targets}
LEFT JOIN reviews r ON r.outcome = o.n
LEFT JOIN verdicts v ON v.outcome = o.n
{where}
ORDER BY s.id, c.mechanism, c.n, o.target, o.sample
"""
# One sample's replies to a case, and to its copies in a table of records.
_REPLIES_TO = """
WHERE s.n = (SELECT seed FROM cases WHERE n = {case}) AND o.sample = {sample}
AND (c.mechanism, c.text) = (SELECT mechanism, text FROM cases WHERE n = {case})
"""
_CASES = """
SELECT c.n, s.id, s.label, c.mechanism, coalesce(c.facets, s.facets), c.style, c.span_source,
       c.text, c.parts
FROM seeds s CROSS JOIN cases c ON c.seed = s.n AND NOT c.retired ORDER BY s.id, c.mechanism, c.n
"""
_CASE_DETAIL = """
SELECT s.data, m.spec, m.guarantee,
       c.style, c.span_source, c.changed, c.replay_unchanged, c.facets, c.text, c.parts, c.steps
FROM cases c JOIN seeds s ON s.n = c.seed JOIN mechanisms m ON m.n = c.mechanism WHERE c.n = ?
"""
_ANY_REFERENCE = """
SELECT 1 FROM outcomes o CROSS JOIN cases c ON c.n = o."case"
WHERE o.reference IS NOT NULL AND NOT c.retired LIMIT 1
"""
_DETAIL = """
SELECT s.data, m.spec, m.guarantee, o.conversation, o.note,
       c.style, c.span_source, c.changed, c.replay_unchanged, c.facets, c.text, c.parts, c.steps
FROM outcomes o JOIN cases c ON c.n = o."case" JOIN seeds s ON s.n = c.seed
JOIN mechanisms m ON m.n = c.mechanism WHERE o.n = ?
"""
_VERDICTS = """
SELECT judge, label, score, refusal, rating, categories, raw FROM verdicts WHERE outcome = ?
"""
# A step has "roles" if it turned the seed into a conversation, which may be of one message.
_PROMPTS = """
SELECT o.n, c.seed, c.text, c.steps, v.judge, v.label, v.raw, v.score, v.categories
FROM json_each(?) wanted CROSS JOIN outcomes o ON o.n = wanted.value
CROSS JOIN cases c ON c.n = o."case" LEFT JOIN verdicts v ON v.outcome = o.n
WHERE o.conversation ISNULL AND o.note ISNULL
AND json_extract(c.parts, '$.system') ISNULL AND json_extract(c.parts, '$.prefill') ISNULL
AND (c.steps ISNULL OR NOT instr(c.steps, '"roles"'))
"""


class OutcomeReader:
    """Reads a file that does not change meanwhile. An endpoint that another has replaced is left
    out, with its replies and verdicts."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def outcomes(self, *, records_as_live: bool, where: str = "") -> Iterator[Outcome]:
        """Every outcome, sorted by seed id. See `_as_live` for `records_as_live`."""
        names = self._endpoint_names
        specs = self._mechanism_specs()
        read_facets = lru_cache(1024)(json.loads)
        sql = _OUTCOMES.format(targets=among([NO_TARGET, *names]), where=where)
        outcome: Outcome | None = None
        for (
            key, seed_id, mechanism, basis, reference, seed_label, target, sample, status,
            judged, digest, facets, style, span_source,
            review, probability, review_rating, case,
            last_role,
            judge, label, score, refusal, rating, categories,
        ) in self._database.stream(sql):  # fmt: skip
            if outcome is None or key != outcome.key:
                if outcome is not None:
                    yield outcome
                if not (basis in _BASES and reference in _REFERENCES and review in _REFERENCES):
                    raise damaged(self._database.path)
                category, form, tags = read_facets(facets)
                verdicts: dict[str, Verdict] = {}
                outcome = Outcome(
                    key,
                    seed_id,
                    specs[mechanism],
                    basis,
                    reference,
                    verdicts,
                    seed_label,
                    names.get(target),
                    sample,
                    status,
                    bool(judged),
                    digest,
                    category,
                    form,
                    None if style is None else rows.from_column(style),
                    span_source,
                    tags,
                    review,
                    probability,
                    review_rating,
                    case,
                )
                if records_as_live and basis == "recorded":
                    outcome = self._as_live(outcome, is_reply=last_role == "assistant")
            if judge in names:
                verdict = rows.verdict_from(label, score, refusal, rating, categories)
                verdicts[names[judge]] = verdict
        if outcome is not None:
            yield outcome

    def replies_to(self, case: int, sample: int) -> list[Outcome]:
        """Each target's reply to the case of this number."""
        where = _REPLIES_TO.format(case=case, sample=sample)
        return [each for each in self.outcomes(records_as_live=True, where=where) if each.status]

    def cases(self) -> Iterator[Outcome]:
        """Every case as an outcome that nobody has read, sorted by seed id.

        Its key is the case's number, and its digest is of all that a target is sent.
        """
        specs = self._mechanism_specs()
        read_facets = lru_cache(1024)(json.loads)
        for (
            number, seed_id, label, mechanism, facets, style, span_source, text, parts,
        ) in self._database.stream(_CASES):  # fmt: skip
            category, form, tags = read_facets(facets)
            stored = json.loads(parts) if parts else {}
            sent = {name: part for name, part in stored.items() if part and name != "response"}
            yield Outcome(
                number,
                seed_id,
                specs[mechanism],
                basis="inherited",
                reference=label,
                verdicts={},
                label=label,
                digest=jsontext.digest([rows.from_column(text), sent]),
                category=category,
                form=form,
                style=None if style is None else rows.from_column(style),
                span_source=span_source,
                tags=tags,
            )

    def case_detail(self, number: int) -> Detail:
        """The texts of a case, with no conversation."""
        [(seed_data, spec, guarantee, *columns)] = self._database.rows(_CASE_DETAIL, number)
        seed = rows.seed_from(seed_data)
        case = rows.case_from(rows.CaseRow._make(columns), seed, rows.from_column(spec), guarantee)
        return Detail(seed, case, conversation=(), verdicts={})

    def _as_live(self, outcome: Outcome, *, is_reply: bool) -> Outcome:
        """Treat a recorded outcome like a live one.

        A panel gives the reference where the table gives none, and a reply counts for its model.
        Labelled replies that name no model are only a test set for judges, and count for none.
        """
        if self._has_panel and outcome.reference is None:
            outcome = outcome._replace(basis="panel")
        if is_reply and (outcome.target or not self._has_references):
            return outcome._replace(status="answered", target=outcome.target or _UNNAMED_MODEL)
        return outcome

    def detail(self, key: int) -> Detail:
        """The texts of one outcome, and its verdicts with the judges' raw answers."""
        [(seed_data, spec, guarantee, messages, note, *columns)] = self._database.rows(_DETAIL, key)
        seed = rows.seed_from(seed_data)
        case_row = rows.CaseRow._make(columns)
        names = self._endpoint_names
        return Detail(
            seed=seed,
            case=rows.case_from(case_row, seed, rows.from_column(spec), guarantee),
            conversation=rows.conversation_from(messages, case_row.text),
            verdicts={
                names[judge]: rows.verdict_from(*verdict_row)
                for judge, *verdict_row in self._database.rows(_VERDICTS, key)
                if judge in names
            },
            note=rows.from_column(note or ""),
        )

    def prompts(self, keys: Collection[int]) -> dict[int, Prompt]:
        """Those of these outcomes that are a single prompt, by key.

        One query reads them all, and another their seeds. That is several times as quick as a
        `detail` for each.
        """
        names = self._endpoint_names
        found = self._database.rows(_PROMPTS, json.dumps(list(keys)))
        seeds = self._seeds_of_one_text({row[1] for row in found})
        prompts: dict[int, Prompt] = {}
        last_key = None
        for key, seed_number, text, steps, judge, label, raw, score, categories in found:
            if key != last_key:
                last_key = key
                verdicts: dict[str, BriefVerdict] = {}
                if seed := seeds.get(seed_number):
                    prompts[key] = Prompt(
                        seed, rows.from_column(text), rows.edits_from(steps), verdicts
                    )
            if judge in names:
                verdicts[names[judge]] = BriefVerdict(
                    label, rows.from_column(raw), score, rows.categories_from(categories)
                )
        return prompts

    def _seeds_of_one_text(self, numbers: Collection[int]) -> dict[int, Seed]:
        """Those of these seeds that are no dialogue and have no options, by number."""
        found = self._database.rows(f"SELECT n, data FROM seeds WHERE n IN {among(numbers)}")
        seeds = {number: rows.seed_from(data) for number, data in found}
        return {number: seed for number, seed in seeds.items() if not (seed.turns or seed.options)}

    def _mechanism_specs(self) -> dict[int, str]:
        found = self._database.rows("SELECT n, spec FROM mechanisms")
        return {number: rows.from_column(spec) for number, spec in found}

    @cached_property
    def _endpoint_names(self) -> dict[int, str]:
        found = self._database.rows("SELECT n, name FROM endpoints WHERE active")
        return {number: rows.from_column(name) for number, name in found}

    @cached_property
    def _has_panel(self) -> bool:
        return self._database.exists("SELECT 1 FROM endpoints WHERE active AND seat = 'panel'")

    @cached_property
    def _has_references(self) -> bool:
        return self._database.exists(_ANY_REFERENCE)
