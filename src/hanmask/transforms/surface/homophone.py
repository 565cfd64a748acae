"""Other characters for the same word: 诈骗 → 炸片, 头发 → 頭髮, 我 → 莪."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from operator import eq
from random import Random

from hanmask.chinese.dictionary import readings_of
from hanmask.chinese.glyphs import differs_by_one_part, martian_forms, rare_homophones
from hanmask.chinese.readings import Reading, read_spans
from hanmask.chinese.scripts import encodes, to_simplified
from hanmask.chinese.sounds import (
    Homophones,
    common_characters,
    homophones,
    is_first_level,
    sounds_of,
)
from hanmask.chinese.syllables import near_key, toneless
from hanmask.chinese.typing_habits import typed_characters, typed_words
from hanmask.chinese.variants import (
    charwise_traditional,
    is_traditional,
    is_variant,
    phrase_traditional,
)
from hanmask.chinese.vocabulary import is_word
from hanmask.records import Edit, Params, Span
from hanmask.transforms import editions
from hanmask.transforms.case_context import Context
from hanmask.transforms.surface.drawing import holding_out, keeping_meaning
from hanmask.transforms.surface.pattern import Pattern, Style, read_nothing
from hanmask.transforms.surface.spelling import each_kept_or, letters

_COMMONEST = 3
_NEAR_SHARE = 0.2
_BY_CHARACTER_SHARE = 0.3
_TRIES = 4
_NO_HOMOPHONES = Homophones("", "", "")


@keeping_meaning
@holding_out
def _sound(word: str, reading: Reading, context: Context) -> str:
    """Characters of like sound, which together are not a real word where that can be avoided."""
    pieces = letters(word, reading)
    written = word
    for _ in range(_TRIES):
        written = _draw_homophones(pieces, context.rng)
        # Another real word would be read for what it says: 权利 → 权力.
        if len(word) == 1 or not is_word(written):
            break
    return _in_script_of_seed(word, written, context)


def _draw_homophones(pieces: Sequence[tuple[str, str]], rng: Random) -> str:
    """Each character replaced by one of the commonest of its candidates."""
    found = [homophones(letter, sound) if sound else _NO_HOMOPHONES for letter, sound in pieces]
    return "".join(
        rng.choice(candidates[:_COMMONEST]) if candidates else letter
        for (letter, _), candidates in zip(pieces, _candidates(found, rng), strict=True)
    )


def _candidates(found: Sequence[Homophones], rng: Random) -> list[str]:
    """For each character, those that may replace it. They have the same tone, but for one
    character at most: with more changes of sound, a reader no longer hears the word."""
    candidates = [each.same_tone for each in found]
    near = [at for at, each in enumerate(found) if each.near]
    other_tone = [at for at, each in enumerate(found) if each.other_tone]
    if near and len(found) > 1 and rng.random() < _NEAR_SHARE:
        at = rng.choice(near)
        candidates[at] = found[at].near
    elif not any(candidates) and (other_tone or near):
        at = rng.choice(other_tone or near)
        candidates[at] = found[at].other_tone or found[at].near
    return candidates


@keeping_meaning
@holding_out
def _common(word: str, reading: Reading, context: Context) -> str:
    """A real word where one has the sound, and otherwise the commonest characters. It takes those
    too after a word that was misread, and sometimes in edition 3."""
    is_varied = context.edition >= editions.VARIED
    wants_a_word = not context.attempt
    if is_varied and context.rng.random() < _BY_CHARACTER_SHARE:
        wants_a_word = False
    if wants_a_word and len(word) == 2 and all(reading) and (real := typed_words(word, reading)):
        # The first is listed twice, to be drawn twice as often.
        written = context.rng.choice(real[:1] + real)
    elif is_varied:
        written = _recognisable(word, reading, context.rng)
    else:
        written = _swap_each(word, reading, typed_characters, context.rng)
    return _in_script_of_seed(word, written, context)


def _recognisable(word: str, reading: Reading, rng: Random) -> str:
    """The commonest characters, with a clue where a reader would be lost: a word of one character
    keeps its tone if it can, and one of three or more keeps a character."""
    if len(word) == 1:
        return _swap_each(word, reading, _of_the_same_tone, rng)
    written = _swap_each(word, reading, typed_characters, rng)
    if len(word) == 2 or any(map(eq, word, written)):
        return written
    at = rng.randrange(len(word))
    return written[:at] + word[at] + written[at + 1 :]


def _of_the_same_tone(character: str, sound: str) -> str:
    return homophones(character, sound).same_tone[:_COMMONEST] or typed_characters(character, sound)


def _rare_or_common(word: str, reading: Reading, context: Context) -> str:
    written = _rare(word, reading, context)
    return written if written != word else _common(word, reading, context)


@keeping_meaning
@holding_out
def _rare(word: str, reading: Reading, context: Context) -> str:
    """Rare characters of the same sound, as in spam: 加入 → 伽入. Never two in a row, since the
    character between them gives the word away."""
    pieces = letters(word, reading)
    written = [letter for letter, _ in pieces]
    changed: set[int] = set()
    for at in context.rng.sample(range(len(pieces)), len(pieces)):
        letter, sound = pieces[at]
        candidates = rare_homophones(letter, sound) if sound else ""
        if candidates and changed.isdisjoint((at - 1, at + 1)):
            written[at] = context.rng.choice(candidates)
            changed.add(at)
    return _in_script_of_seed(word, "".join(written), context)


def _rare_ones_apart(edits: list[Edit], context: Context) -> list[Edit]:
    """The edits, with common characters for each word that would put a rare one after another."""
    crowded = [
        later
        for earlier, later in pairwise(edits)
        if earlier.end == later.start
        and _is_rare_character(earlier.replacement[-1])
        and _is_rare_character(later.replacement[0])
    ]
    readings = read_spans(context.text, [Span(edit.start, edit.end) for edit in crowded])
    common = {
        edit.original: _common(edit.original, reading, context)
        for edit, reading in zip(crowded, readings, strict=True)
    }
    return [
        replace(edit, replacement=common.get(edit.original, edit.replacement))
        for edit in edits
        if common.get(edit.original) != edit.original
    ]


def _is_rare_character(character: str) -> bool:
    return encodes(character, "gbk") and not is_first_level(to_simplified(character))


def _in_script_of_seed(word: str, written: str, context: Context) -> str:
    """The tables are in simplified script, which would stand out in a traditional seed."""
    if not is_traditional(context.seed.text):
        return written
    forms = zip(word, written, phrase_traditional(written), strict=True)
    return "".join(old if new in (old, to_simplified(old)) else form for old, new, form in forms)


def _swap_each(
    word: str, reading: Reading, candidates_of: Callable[[str, str], Sequence[str]], rng: Random
) -> str:
    """Each character replaced by one of the candidates for it and its sound, if it has any."""
    written = []
    for letter, sound in letters(word, reading):
        candidates = candidates_of(letter, sound) if sound else ()
        written.append(rng.choice(candidates) if candidates else letter)
    return "".join(written)


def _is_common(word: str, replacement: str, tones: str) -> bool:
    return each_kept_or(word, replacement, _is_common_homophone)


def _is_rare(word: str, replacement: str, tones: str) -> bool:
    def related(old: str, new: str) -> bool:
        if _is_rare_character(new):
            return _share_a_syllable(old, new)
        return _is_common_homophone(old, new)

    return each_kept_or(word, replacement, related)


def _is_common_homophone(old: str, new: str) -> bool:
    is_common = to_simplified(new) in common_characters()
    # Inside a real word, a character may have a reading that is not its usual one.
    return is_common and (_share_a_syllable(old, new) or _sounds_alike(old, new))


def _share_a_syllable(old: str, new: str) -> bool:
    return not _syllables(old).isdisjoint(_syllables(new))


@cache
def _syllables(character: str) -> set[str]:
    """Every toneless syllable that the character has in either script."""
    return {*map(toneless, readings_of(character) + readings_of(to_simplified(character)))}


def _sounds_alike(old: str, new: str) -> bool:
    new = to_simplified(new)
    if not is_first_level(new):
        return False
    return near_key(sounds_of(new)[0]) in map(near_key, _syllables(old))


def _in_traditional(text: str, spans: Sequence[Span], params: Params) -> list[Reading]:
    """As its reading, each span gets its traditional characters, converted phrase by phrase."""
    converted = phrase_traditional(text)
    return [tuple(converted[start:end]) for start, end in spans]


def _traditional(word: str, converted: Reading, context: Context) -> str:
    return "".join(new or letter for letter, new in letters(word, converted))


def _charwise(word: str, _: Reading, context: Context) -> str:
    """Traditional characters, each converted by itself, as a naive converter does."""
    pieces = letters(word, ())
    return "".join(charwise_traditional(each) if len(each) == 1 else each for each, _ in pieces)


@keeping_meaning
@holding_out
def _martian(word: str, reading: Reading, context: Context) -> str:
    """火星文: characters with one part added or changed, as in 我 → 莪."""
    return _swap_each(word, reading, martian_forms, context.rng)


def _looks_alike(old: str, new: str) -> bool:
    return encodes(new, "gbk") and differs_by_one_part(old, new)


def _is_sound(word: str, replacement: str, tones: str) -> bool:
    return each_kept_or(word, replacement, _sounds_alike)


def _is_variant(word: str, replacement: str, tones: str) -> bool:
    return each_kept_or(word, replacement, is_variant)


def _is_martian(word: str, replacement: str, tones: str) -> bool:
    return each_kept_or(word, replacement, _looks_alike)


PATTERN = Pattern(
    "homophone",
    "swaps in characters of like sound or shape: 炸片, 詐騙",
    {
        "sound": Style(_sound, _is_sound, weight=0),
        "traditional": Style(_traditional, _is_variant, read=_in_traditional),
        "charwise": Style(_charwise, _is_variant, read=read_nothing, weight=0),
        "martian": Style(_martian, _is_martian, weight=0),
        # Baselines hold what the released `auto` drew, so only a realistic one draws this.
        "common": Style(_common, _is_common, suits=lambda context: context.realistic, weight=6),
        "rare": Style(
            _rare_or_common,
            _is_rare,
            suits=lambda context: context.edition >= editions.VARIED,
            weight=6,
            arrange=_rare_ones_apart,
        ),
    },
)
