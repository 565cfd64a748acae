"""The evidence that one change has on its own, in nats.

The lattice's gain compares a change only with what the model knows. Names, terms and abbreviations
that it has never seen lose that comparison to any common word. So the costs here speak for the
text as it stands: as words, as a name, as punctuation, or as English.
"""

import math
import re
from collections.abc import Mapping
from operator import add

from hanmask.chinese.digit_forms import NUMERALS
from hanmask.chinese.names import SURNAMES, is_titled, name_length
from hanmask.chinese.vocabulary import dictionary_words, word_class
from hanmask.chinese.weights import MARKUP
from hanmask.unmasker.candidates import GRAMMAR
from hanmask.unmasker.context import Contexts
from hanmask.unmasker.language_model import LanguageModel
from hanmask.unmasker.lattice import FAMILIES_OF_CHARACTERS, Change
from hanmask.unmasker.segmentation import divide, word_count
from hanmask.unmasker.tokens import BREAK, LETTER, tokens_of

# A change earns this if it makes a word, and the word's sensitivity on top.
MAKES_A_WORD_CREDIT = 3.0
# Turning nonsense into other nonsense gains as much as a true repair. So it also counts, by this
# weight, how much better or worse than ordinary text the result reads.
FLUENCY_WEIGHT = 0.3
_FAMILIES_WEIGHED_BY_FLUENCY = ("homophone", "shuffle", "split", "separator", "sound")
# What a character of ordinary text scores with no corpus. A large corpus adds a nat.
_USUAL_SCORE = -5.0
# For each side on which the new word and its neighbour are known to stand together.
FITS_A_NEIGHBOUR_CREDIT = 3.0
_FUNCTION_WORD_COUNT = 100_000
# A change that breaks up a word pays this, times the logarithm of the word's count.
BREAKS_A_WORD_WEIGHT = 2.0

# For the families that replace characters. By this weight it counts how much more than usual such
# a change gains as words.
DIVISION_WEIGHT = 0.2
_USUAL_DIVISION_GAIN = 8.0
# For each nat by which the replaced characters are commoner in names than in text.
NAME_ODDS_WEIGHT = 2.0
# For a surname and then such characters, wherever they stand: 杜萍.
FULL_NAME_COST = 4.0
# The model knows too little of a rare character to say that it is out of place...
RARE_CHARACTER_COST = 3.0
# ...and after one of these surnames it is probably a given name.
GIVEN_NAME_COST = 8.0
_COMMON_SURNAMES = frozenset(
    "王李张刘陈杨黄赵吴周徐孙朱胡郭林罗郑梁谢宋唐许韩冯邓曹彭曾肖董袁潘蒋蔡余杜苏吕魏沈姚卢姜崔谭"
)

# For pinyin of up to this many letters that makes no word.
SHORT_WORD_COST = 4.0
_SHORT_WORD = 4
_TONE = re.compile("[1-5\xc0-\u036f]")

# For a letter that is read by its sound to begin a word. There it is often a label: d盘, b站.
LABEL_COST = 4.0

# For initials. Any letters are the initials of something, so the gain and the lexicon count less.
GAIN_WEIGHT_FOR_INITIALS = 0.5
SENSITIVITY_WEIGHT_FOR_INITIALS = 0.4
# It counts more that the word fits its sentence, and has a large learned weight, up to a limit.
FLUENCY_WEIGHT_FOR_INITIALS = 1.0
HARM_WEIGHT_FOR_INITIALS = 2.5
_MAX_HARM = 6.0
# For each character of a word after its second: few words share three or four initials.
LONG_WORD_CREDIT = 3.0
# Still fewer listed words do, so this is added where the letters spell a long one exactly.
LONG_LISTED_WORD_CREDIT = 5.0
# These letters begin many syllables and few English words. With the second set it is the reverse.
_CHINESE_LETTERS = "zqxjy"
_ENGLISH_LETTERS = "pcstmdr"
CHINESE_LETTER_CREDIT = 1.0
ENGLISH_LETTER_COST = 1.5

# Lower than `name_length` asks by default, so that fewer names are missed.
_MIN_NAME_ODDS = 0.5
# How far an emoticon code such as [捂脸] reaches from a character inside it.
_EMOTICON_REACH = 7
# What takes a person as its object, and the colon of a form, as in 联系人：.
_INTRODUCES_A_PERSON = re.compile(r"(?:[由请找让叫跟与向致：:]|[给谢告系]|作者是)\Z")
_ENGLISH_ENDING = re.compile("[a-z]{2}(?:ing|[^aeiouhz]e|en|er)$")


class Evidence:
    """Weighs one change."""

    def __init__(self, model: LanguageModel, contexts: Contexts, change: Change) -> None:
        self._model = model
        self._contexts = contexts
        self._change = change
        start = len(change.left)
        new = divide(model, change.left + change.replacement + change.right)
        old = divide(model, change.left + change.original + change.right)
        self._division_gain = new.score - old.score
        self._new_words = new.words_over(start, start + len(change.replacement))
        # A word is broken too where it only loses a character to a new word, as 视频 does to 歧视.
        nearby = old.words_over(start - 1, start + len(change.original) + 1)
        whole = " ".join(set(new.words))
        self._broken_words = [word for word in set(nearby) if word not in whole]

    def total(self, family: str, written: str) -> float:
        """The change's gain, with the credits and costs of its family. -inf if it is ruled out.
        `written` is the stretch as it stands in the text."""
        kinds = {step.slot.kind for step in self._change.steps}
        if "initials" in kinds and kinds & {"pinyin", "sound"} and written.isascii():
            # Nearly any word can be read by changing the method in the middle of it.
            return -math.inf
        if family == "initials":
            return self._for_initials(written)
        if family == "emoji" and not self._emoji_is_part_of_a_word():
            return -math.inf
        if family == "pinyin" and self._is_unlisted_english(written):
            return -math.inf
        evidence = self._change.gain + self._word_credit(1.0)
        if family == "pinyin" and tokens_of(written).count(LETTER) <= _SHORT_WORD:
            evidence -= self._short_word_cost(written, kinds)
        if family == "sound" and self._may_be_a_label(written):
            evidence -= LABEL_COST
        if family in _FAMILIES_WEIGHED_BY_FLUENCY:
            evidence += FLUENCY_WEIGHT * self._fluency()
        if family in (*FAMILIES_OF_CHARACTERS, "sound"):
            counts = [word_count(self._model, word) for word in self._broken_words]
            evidence -= BREAKS_A_WORD_WEIGHT * math.log(max(counts, default=1))
        if family in FAMILIES_OF_CHARACTERS:
            evidence += DIVISION_WEIGHT * (self._division_gain - _USUAL_DIVISION_GAIN)
            evidence += self._neighbour_credit() - self._name_cost()
        return evidence

    def reads_as_it_stands(self) -> bool:
        """Whether the change breaks up a word, however rare, a number, or a pair that the model
        knows."""
        change, model = self._change, self._model
        if self._broken_words or (len(change.original) == 2 and change.original in model.logp):
            return True
        if len(change.original) > 1 and NUMERALS.issuperset(change.original):
            return True
        # The division prefers two common characters to a rare word, such as 洗前.
        before, after = change.before[-1], change.after[0]
        pairs = {
            before + change.replacement: before + change.original,
            change.replacement + after: change.original + after,
        }
        written = [pairs[word] for word in self._new_words if word in pairs]
        return any(pair in model.word_counts or self._is_grammar(pair) for pair in written)

    def makes_a_listed_word(self) -> bool:
        return not self._model.listed.isdisjoint(self._new_words)

    def _is_grammar(self, pair: str) -> bool:
        """Whether a particle stands beside another very common word, as in 轻松地与."""
        counts = [self._model.word_counts.get(char, 0) for char in pair]
        return not GRAMMAR.isdisjoint(pair) and min(counts) >= _FUNCTION_WORD_COUNT

    def _word_credit(self, sensitivity_weight: float) -> float:
        if not self._new_words:
            return 0.0
        return MAKES_A_WORD_CREDIT + sensitivity_weight * self._highest(self._model.sensitivity)

    def _highest(self, values: Mapping[str, float]) -> float:
        """The highest value of a new word, or of a pair at its end: 诈骗犯 counts as 诈骗."""
        parts = [part for word in self._new_words for part in (word, word[:2], word[-2:])]
        return max((values.get(part, 0.0) for part in parts), default=0.0)

    def _fluency(self) -> float:
        """By how much the replacement and the two tokens after it score above ordinary text."""
        change, model = self._change, self._model
        usual = (_USUAL_SCORE + model.sharpness) * (len(change.replacement) + 2)
        return model.score(change.before + change.replacement + change.after) - usual

    def _neighbour_credit(self) -> float:
        change = self._change
        new = change.replacement
        trigrams = (change.before[-1] + new[:2], new[-2:] + change.after[0])
        known = [each for each in trigrams if BREAK not in each and each in self._model.logp]
        return FITS_A_NEIGHBOUR_CREDIT * len(known) if len(new) > 1 else 0.0

    def _name_cost(self) -> float:
        """How likely the replaced characters are to be part of a name or a term."""
        change = self._change
        odds = [self._contexts.name_odds(char) for char in change.original]
        cost = NAME_ODDS_WEIGHT * max(0.0, sum(odds) / len(odds))
        is_a_split = len(change.replacement) < len(change.original)
        has_a_given_name = len(odds) > 1 and min(odds[1:]) > 0
        if change.original[0] in SURNAMES and has_a_given_name and not is_a_split:
            cost += FULL_NAME_COST
        if any(step.slot.kind == "martian" for step in change.steps):
            cost += RARE_CHARACTER_COST
            if not _COMMON_SURNAMES.isdisjoint(change.before):
                cost += GIVEN_NAME_COST
        return cost

    def _short_word_cost(self, written: str, kinds: set[str]) -> float:
        """A few letters that happen to be a syllable are often a term: sha, lan, dao. They are
        suspect where they make no word, or only an ordinary one with a neighbour replaced."""
        if self._new_words and (kinds == {"pinyin"} or self._highest(self._model.sensitivity)):
            return 0.0
        has_a_tone = _TONE.search(written) is not None
        return 0.0 if has_a_tone else SHORT_WORD_COST

    def _may_be_a_label(self, written: str) -> bool:
        is_a_letter = len(written) == 1 and written.isalpha()
        replacement = self._change.replacement
        return is_a_letter and any(word.startswith(replacement) for word in self._new_words)

    def _for_initials(self, letters: str) -> float:
        evidence = GAIN_WEIGHT_FOR_INITIALS * self._change.gain
        evidence += self._word_credit(SENSITIVITY_WEIGHT_FOR_INITIALS)
        evidence += FLUENCY_WEIGHT_FOR_INITIALS * self._fluency() + self._neighbour_credit()
        evidence += HARM_WEIGHT_FOR_INITIALS * min(self._highest(self._model.harm), _MAX_HARM)
        evidence += LONG_WORD_CREDIT * (max(map(len, self._new_words), default=2) - 2)
        if len(self._change.replacement) > 2 and self._change.replacement in self._model.listed:
            evidence += LONG_LISTED_WORD_CREDIT
        evidence += CHINESE_LETTER_CREDIT * sum(map(letters.count, _CHINESE_LETTERS))
        return evidence - ENGLISH_LETTER_COST * sum(map(letters.count, _ENGLISH_LETTERS))

    def _is_unlisted_english(self, letters: str) -> bool:
        """Whether the letters end as English words do, and as pinyin give no known pair."""
        model, replacement = self._model, self._change.replacement
        if len(replacement) < 2 or not _ENGLISH_ENDING.search(letters):
            return False
        return not any(
            pair in model.firm_pairs or word_count(model, pair)
            for pair in map(add, replacement, replacement[1:])
        )

    def _emoji_is_part_of_a_word(self) -> bool:
        """False for an emoji that only decorates the text, or repeats the word beside it."""
        change = self._change
        replacement = change.replacement
        names = {step.replacement for step in change.steps}
        if len(names) < len(change.steps):
            return False
        if change.before.endswith(replacement[-2:]) or change.after.startswith(replacement[:2]):
            return False
        if any(word not in names for word in self._new_words):
            return True
        is_by_sound = replacement not in change.steps[0].slot.choices.always
        sides = (change.before[-1] + replacement[0], replacement[-1] + change.after[0])
        return is_by_sound and self._model.firm_pairs.issuperset(sides)


def is_in_a_titled_name(text: str, start: int, end: int) -> bool:
    """Whether the stretch holds a surname with a title, as 杜博士 does."""
    return any(text[at] in SURNAMES and is_titled(text, at) for at in range(start, end))


def may_be_in_a_name(text: str, start: int, end: int) -> bool:
    """Whether the stretch seems to lie in a person's name, or in an emoticon code."""
    codes = MARKUP.finditer(text, max(0, start - _EMOTICON_REACH), end + _EMOTICON_REACH)
    if any(code.start() < start < code.end() for code in codes):
        return True
    # A given name has up to two characters, so its surname may stand two before the change.
    for at in range(max(0, start - 2), end):
        if text[at] in SURNAMES:
            length = name_length(text, at, _MIN_NAME_ODDS)
            if length and at + length > start:
                return True
            if at >= start - 1 and end <= at + 2 and _stands_for_a_person(text, at, at + 2):
                return True
    return False


def _stands_for_a_person(text: str, start: int, end: int) -> bool:
    """Whether a person is expected here: after a word such as 由, or as the subject of a verb."""
    if _INTRODUCES_A_PERSON.search(text[max(0, start - 3) : start]):
        return True
    following = dictionary_words(text[end : end + 2])[:1]
    verb_follows = any(word_class(word) == "v" for word in following)
    return verb_follows and text[max(0, start - 1) : start] in "是，。,"
