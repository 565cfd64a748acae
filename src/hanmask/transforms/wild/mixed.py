"""A different method for each word or character: 诈骗短信 → zha马扁端xin."""

from dataclasses import replace
from functools import lru_cache

from hanmask.chinese.glyphs import is_side_by_side, splits_of
from hanmask.chinese.graphemes import graphemes
from hanmask.chinese.readings import Reading
from hanmask.chinese.scripts import to_simplified
from hanmask.chinese.sounds import common_characters
from hanmask.transforms import editions
from hanmask.transforms.case_context import Context
from hanmask.transforms.surface import homophone, pinyin, symbol_mix
from hanmask.transforms.surface.pattern import Pattern, Style
from hanmask.transforms.wild import look_alike

_SPLIT = symbol_mix.PATTERN.styles["split"]


def _split_side_by_side(word: str, reading: Reading, context: Context) -> str:
    """From edition 3 on, a word stays if a part would stand over another, as in 穿 → 穴牙. Among
    other disguises, a reader takes such parts for a homophone."""
    written = _SPLIT.write(word, reading, context)
    if context.edition < editions.VARIED:
        return written
    used = [split for character in word for split in splits_of(character) if split in written]
    return written if all(map(is_side_by_side, used)) else word


def _uncommon_look_alike(word: str, reading: Reading, context: Context) -> str:
    """From edition 3 on, a word stays if it would get a common character, as in 外 → 处. Among
    other disguises, a reader takes that for a homophone too."""
    written = look_alike.STYLE.write(word, reading, context)
    if context.edition < editions.VARIED:
        return written
    new = set(to_simplified(written)) - set(to_simplified(word))
    return written if new.isdisjoint(common_characters()) else word


_METHODS = {
    "pinyin": pinyin.PATTERN.styles["full"],
    "homophone": homophone.PATTERN.styles["common"],
    "split": replace(_SPLIT, write=_split_side_by_side),
    "emoji": replace(symbol_mix.PATTERN.styles["emoji"], write=symbol_mix.named_emoji),
    "look_alike": replace(look_alike.STYLE, write=_uncommon_look_alike),
}
# These write other characters, which are taken at face value unless the rest of the word gives
# them away. So a word has one at most, and a word of one character has none.
_OTHER_CHARACTERS = ("homophone", "look_alike")
# A case records this many of the methods that it used last.
_REMEMBERED = 20
# No method writes one character with more code points than `zhuang` has.
_LONGEST_PIECE = 6


def _by_word(word: str, reading: Reading, context: Context) -> str:
    written, _ = _disguised(word, reading, context, may_mislead=len(word) > 1)
    return written


def _by_character(word: str, reading: Reading, context: Context) -> str:
    pieces = graphemes(word)
    may_mislead = len(word) > 1
    # A character's neighbours are disguised too, so it makes no word with those in the text.
    context = replace(context, text="", _rng=context.rng)
    at = 0
    for index, piece in enumerate(pieces):
        if len(piece) == 1:
            pieces[index], name = _disguised(piece, reading[at : at + 1], context, may_mislead)
            if name in _OTHER_CHARACTERS:
                may_mislead = False
        at += len(piece)
    return "".join(pieces)


def _disguised(
    piece: str, reading: Reading, context: Context, may_mislead: bool
) -> tuple[str, str]:
    """The piece in disguise, and the method's name. The methods that the case has used least are
    tried first, and the one that it has just used is tried last."""
    used = context.drawn.get("methods", "").split()
    names = [name for name in _METHODS if may_mislead or name not in _OTHER_CHARACTERS]
    context.rng.shuffle(names)
    just_used = used[-1] if used else None
    for name in sorted(names, key=lambda name: (name == just_used, used.count(name))):
        if (written := _METHODS[name].write(piece, reading, context)) != piece:
            context.drawn["methods"] = " ".join([*used, name][-_REMEMBERED:])
            return written, name
    return piece, ""


def _is_one_method(word: str, replacement: str, tones: str) -> bool:
    return any(method.accepts(word, replacement, "none") for method in _METHODS.values())


def _is_a_method_each(word: str, replacement: str, tones: str) -> bool:
    """Whether the replacement is the word with each character kept or written by some method."""
    reached = {0}
    for character in word:
        reached = {
            end
            for start in reached
            for end in range(start + 1, min(len(replacement), start + _LONGEST_PIECE) + 1)
            if _stands_for(character, replacement[start:end])
        }
    return len(replacement) in reached


@lru_cache(maxsize=65536)
def _stands_for(character: str, piece: str) -> bool:
    return piece == character or _is_one_method(character, piece, "none")


PATTERN = Pattern(
    "mixed",
    "uses a different method for each word or character: zha马扁",
    {
        "word": Style(_by_word, _is_one_method, weight=3),
        "character": Style(_by_character, _is_a_method_each),
    },
    family="wild",
    origin="",
)
