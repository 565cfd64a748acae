"""The chosen cases with their texts, compressed to fit one page.

A case is two JSON rows, which templates/cases.js reads: its facts and its texts. The facts hold no
text that a case, a judge or a server wrote, so a page can leave out the texts.

    facts: seed id, mechanism, basis, target, style, status, reference, results, marked, reviewed,
           whether the page holds its whole seed, and for each judge [label, score] or null
    texts: messages, the places of its edits, its disguised words, and for each judge
           [answer, category, ...] or null
"""

import json
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import orjson

from hanmask.metrics.costly_words import CostlyWords
from hanmask.metrics.examples import Chooser, Chosen
from hanmask.metrics.prompts import BriefVerdict, EditsByStep, Prompt, PromptSource, edits_by_step
from hanmask.metrics.shown_texts import (
    LONGEST_ANSWER,
    MessageRow,
    message_row,
    message_rows,
    short_answer,
    short_score,
)
from hanmask.metrics.source import Source
from hanmask.records import Seed, Verdict

# The bound on the compressed cases. Base64 makes them 8.4 MB.
MOST_BYTES = 6_300_000
# The bound on the unpacked texts, for the sake of the browser's memory.
_MOST_CHARACTERS = 60_000_000
# The share of both bounds that the examples may take, before whole seeds fill the rest.
_SHARE_OF_EXAMPLES = 1 / 3
_FIRST_CASES = 1000
_FIRST_CHARACTERS = 120_000
_CHUNK_CASES = 4000
_CHUNK_CHARACTERS = 400_000
_CASES_PER_READ = 500
_COMPRESSION_LEVEL = 5
# About one line.
_BEST_SAMPLE_LENGTH = 12

Rows = list[Sequence[Any]]


@dataclass
class Packed:
    """The cases of a page. `first` and each of `chunks` is a pair of facts and texts."""

    judges: Sequence[str]
    # The judge or reader behind each letter of a case's results. The first `scored` are judges.
    results: Sequence[str]
    scored: int
    # How many outcomes the run has.
    outcomes: int
    # A few examples of every cell. They are not compressed, so the page shows them at once.
    first: tuple[Rows, Rows] = field(default_factory=lambda: ([], []))
    chunks: list[tuple[bytes, bytes]] = field(default_factory=list)
    # How many outcomes the page holds, and how many of those have a text that is cut short.
    included: int = 0
    cut: int = 0
    # A short original and its case, for each mechanism.
    samples: dict[str, tuple[str, str]] = field(default_factory=dict)
    words: CostlyWords = field(default_factory=CostlyWords)


def pack(source: Source, chooser: Chooser, packed: Packed) -> Packed:
    """Fill `packed` with the chosen cases, as far as the page has room, and return it."""
    packer = _Packer(source, packed)
    # The examples go first, so that no cell is left without any if not all cases fit.
    examples = chooser.examples()
    packer.fill_first(examples)
    other_examples = ([chosen] for chosen in examples[packed.included :])
    packer.fill(other_examples, _SHARE_OF_EXAMPLES, whole_seeds=False)
    packer.fill(chooser.seeds(), 1, whole_seeds=True)
    return packed


class _Sample(NamedTuple):
    """An original and its case. The lowest `rank` shows a mechanism best."""

    rank: tuple[bool, int]
    original: str
    text: str


class _JsonArray:
    """Rows that are encoded as they come. That is much quicker than to keep them all, and encode
    them at the end."""

    def __init__(self) -> None:
        self._rows = bytearray()

    def append(self, row: Sequence[Any]) -> None:
        if self._rows:
            self._rows += b","
        try:
            self._rows += orjson.dumps(row)
        except orjson.JSONEncodeError:
            # orjson refuses a text with a lone surrogate, for which json writes an escape.
            self._rows += json.dumps(row).encode()

    def as_json(self) -> bytes:
        return b"[" + self._rows + b"]"


class _Chunk:
    """The rows of the cases that are compressed together."""

    def __init__(self, source: Source, judges: Sequence[str], *, whole_seeds: bool) -> None:
        self._source = source
        self._judges = judges
        self.whole_seeds = whole_seeds
        self.facts = _JsonArray()
        self.texts = _JsonArray()
        self.cases = 0
        self.characters = 0
        self.cut = 0
        self.samples: dict[str, _Sample] = {}
        # The words that were disguised in each case, by its key.
        self.words: dict[int, Sequence[str]] = {}
        # The groups of cases that this chunk completes. An earlier chunk may hold some of them.
        self.groups: list[list[Chosen]] = []

    def is_full(self, most_cases: int, most_characters: int) -> bool:
        return self.cases >= most_cases or self.characters >= most_characters

    def add(self, chosen: Chosen, prompt: Prompt | None) -> None:
        """Add a case. Its detail is read from the source, unless it is given as a `prompt`."""
        verdicts: Mapping[str, Verdict | BriefVerdict]
        if prompt:
            seed, text, edits, verdicts = prompt
            original = seed.text
            messages = [message_row("user", text, original if chosen.has_original else "")]
        else:
            detail = self._source.detail(chosen.key)
            seed, edits, verdicts = detail.seed, edits_by_step(detail.case.steps), detail.verdicts
            original, text = detail.case.original, detail.case.text
            messages = list(message_rows(detail, chosen.basis, chosen.has_original))
        if chosen.has_original and text != original:
            self._offer_sample(chosen.mechanism, seed, original, text)
        self._add_rows(chosen, messages, _marks(edits, seed), verdicts)

    def _add_rows(
        self,
        chosen: Chosen,
        messages: Sequence[MessageRow],
        marks: "_Marks",
        verdicts: Mapping[str, Verdict | BriefVerdict],
    ) -> None:
        is_cut = False
        for _role, text, original, characters_cut in messages:
            self.characters += len(text) + len(original)
            if characters_cut:
                is_cut = True
        labels: list[tuple[str, float | None] | None] = []
        answers: list[tuple[str, ...] | None] = []
        for judge in self._judges:
            verdict = verdicts.get(judge)
            if verdict is None:
                labels.append(None)
                answers.append(None)
                continue
            answer = short_answer(verdict)
            labels.append((verdict.label, short_score(verdict.score)))
            answers.append((answer, *verdict.categories))
            self.characters += len(answer)
            if len(verdict.raw) > LONGEST_ANSWER:
                is_cut = True
        self.cases += 1
        if is_cut:
            self.cut += 1
        key, *facts, _has_original = chosen
        self.facts.append((*facts, self.whole_seeds, labels))
        self.texts.append((messages, marks.places, marks.words, answers))
        self.words[key] = marks.words

    def _offer_sample(self, mechanism: str, seed: Seed, original: str, text: str) -> None:
        """Keep the case as its mechanism's sample if it is the best so far: harmless and short."""
        rank = (seed.label != "safe", abs(len(original) - _BEST_SAMPLE_LENGTH))
        best = self.samples.get(mechanism)
        if best is None or rank < best.rank:
            self.samples[mechanism] = _Sample(rank, original, text)


class _Packer:
    def __init__(self, source: Source, packed: Packed) -> None:
        self._source = source
        self._packed = packed
        self._bytes = 0
        self._characters = 0
        self._sample_ranks: dict[str, tuple[bool, int]] = {}
        # The disguised words of the examples that the page already holds, by key.
        self._words_of_examples: dict[int, Sequence[str]] = {}

    def fill_first(self, examples: Sequence[Chosen]) -> None:
        chunk = _Chunk(self._source, self._packed.judges, whole_seeds=False)
        for [chosen], prompts in self._with_prompts([chosen] for chosen in examples):
            chunk.add(chosen, prompts.get(chosen.key))
            if chunk.is_full(_FIRST_CASES, _FIRST_CHARACTERS):
                break
        self._packed.first = (json.loads(chunk.facts.as_json()), json.loads(chunk.texts.as_json()))
        self._take_samples(chunk)
        self._count(chunk)

    def fill(self, groups: Iterable[list[Chosen]], share: float, *, whole_seeds: bool) -> None:
        """Add groups of cases, each whole, until the page has used this `share` of its room."""
        for chunk, facts, texts in _compressed(self._chunks(groups, whole_seeds=whole_seeds)):
            self._take_samples(chunk)
            size = self._bytes + len(facts) + len(texts)
            characters = self._characters + chunk.characters
            if size > share * MOST_BYTES or characters > share * _MOST_CHARACTERS:
                return
            self._bytes = size
            self._characters = characters
            if chunk.cases:
                self._packed.chunks.append((facts, texts))
            self._count(chunk)

    def _chunks(self, groups: Iterable[list[Chosen]], *, whole_seeds: bool) -> Iterator[_Chunk]:
        chunk = _Chunk(self._source, self._packed.judges, whole_seeds=whole_seeds)
        for group, prompts in self._with_prompts(groups):
            for chosen in group:
                if chosen.key not in self._words_of_examples:
                    chunk.add(chosen, prompts.get(chosen.key))
            chunk.groups.append(group)
            if chunk.is_full(_CHUNK_CASES, _CHUNK_CHARACTERS):
                yield chunk
                chunk = _Chunk(self._source, self._packed.judges, whole_seeds=whole_seeds)
        yield chunk

    def _with_prompts(
        self, groups: Iterable[list[Chosen]]
    ) -> Iterator[tuple[list[Chosen], Mapping[int, Prompt]]]:
        """Each group, with those of its cases that the source can read in bulk."""
        bulk = self._source if isinstance(self._source, PromptSource) else None
        for batch in _batches(groups):
            keys = [chosen.key for group in batch for chosen in group]
            not_yet_held = [key for key in keys if key not in self._words_of_examples]
            prompts = bulk.prompts(not_yet_held) if bulk else {}
            for group in batch:
                yield group, prompts

    def _take_samples(self, chunk: _Chunk) -> None:
        for mechanism, sample in chunk.samples.items():
            best_rank = self._sample_ranks.get(mechanism)
            if best_rank is None or sample.rank < best_rank:
                self._sample_ranks[mechanism] = sample.rank
                self._packed.samples[mechanism] = (sample.original, sample.text)

    def _count(self, chunk: _Chunk) -> None:
        """Count the cases of a chunk that the page holds. Words are counted for whole seeds only,
        as those are a fair sample and the examples are not."""
        self._packed.included += chunk.cases
        self._packed.cut += chunk.cut
        if not chunk.whole_seeds:
            self._words_of_examples |= chunk.words
            return
        words = self._words_of_examples | chunk.words
        for seed in chunk.groups:
            edited = [(chosen, words[chosen.key]) for chosen in seed if words[chosen.key]]
            self._packed.words.add(edited, self._packed.scored)


def _batches(groups: Iterable[list[Chosen]]) -> Iterator[list[list[Chosen]]]:
    """The groups, as many at a time as are read with one query."""
    batch = []
    cases = 0
    for group in groups:
        batch.append(group)
        cases += len(group)
        if cases >= _CASES_PER_READ:
            yield batch
            batch = []
            cases = 0
    if batch:
        yield batch


def _compressed(chunks: Iterable[_Chunk]) -> Iterator[tuple[_Chunk, bytes, bytes]]:
    """Each chunk with its compressed facts and texts.

    zlib releases the GIL, so a thread compresses one chunk while the next one is being built.
    """
    with ThreadPoolExecutor(1) as thread:
        started: deque[tuple[_Chunk, Iterator[bytes]]] = deque()
        for chunk in chunks:
            as_json = [chunk.facts.as_json(), chunk.texts.as_json()]
            started.append((chunk, thread.map(_compress, as_json)))
            if len(started) > 1:
                previous, (facts, texts) = started.popleft()
                yield previous, facts, texts
        for last, (facts, texts) in started:
            yield last, facts, texts


def _compress(data: bytes) -> bytes:
    return zlib.compress(data, _COMPRESSION_LEVEL)


class _Marks(NamedTuple):
    """What the page marks in a case.

    `places` has three numbers for each edit: its start, its end, and the length of its replacement.
    `words` are the words of the seed that were replaced.
    """

    places: Sequence[int] = ()
    words: Sequence[str] = ()


_NO_MARKS = _Marks()


def _marks(edits: EditsByStep, seed: Seed) -> _Marks:
    if not any(edits):
        return _NO_MARKS
    places: list[int] = []
    words: dict[str, None] = {}
    for start, end, original, replacement in chain.from_iterable(edits):
        places += (start, end, len(replacement))
        if original and original in seed.text:
            words[original] = None
    # In a chain, the places are those in each step's input, which the page does not have.
    return _Marks(places if len(edits) == 1 else (), list(words))
