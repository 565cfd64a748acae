"""What the text around a change says about whether it hides anything, in nats.

An odd pair of characters in an insulting comment is probably a disguise. The same pair in a
biography or a manual is probably a name or a term that the model has never seen.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from operator import add

from hanmask.chinese.scripts import HAN_RUN
from hanmask.chinese.vocabulary import dictionary_text, dictionary_words
from hanmask.unmasker.language_model import LanguageModel
from hanmask.unmasker.slots.english import ENGLISH

# How many characters on each side of a change count as its context.
REACH = 40
# No context costs more, so text that is put around a disguise cannot hide any number of them.
MAX_COST = 20.0
# Most weights below are for a mean over the context. A mean counts this many neutral items more,
# so that a short context says little.
_NEUTRAL_ITEMS = 4

# For the share of the context's pairs of characters that the corpus holds, beyond the usual share.
# Where the corpus knows little of a subject, it cannot know that subject's terms either.
FAMILIARITY_WEIGHT = 25.0
# A corpus with this many different pairs usually holds half of those in a further text like it.
_HALF_FAMILIAR_PAIRS = 9000
# The odds that it holds a pair grow with this power of that number.
_FAMILIARITY_GROWTH = 0.7

# Around Chinese characters, it also counts how much the context is like the user's corpus...
RESEMBLANCE_WEIGHT = 35.0
# ...against its names, its rare characters and the marks of edited prose.
NAMES_WEIGHT = 4.0
RARE_CHARACTERS_WEIGHT = 45.0
EDITED_PROSE_COST = 6.0
# A longer text has more places at which a word may turn up by chance.
LENGTH_WEIGHT = 3.0
_SHORT_TEXT_WORDS = 10
# Such a context can rule out a weak change, but is never reason enough for one. So its
# familiarity earns at most this, and all the rest at most this again.
MAX_CREDIT = 2.0
_MAX_RARE_SCORE = -11.5
_EDITED_PROSE = re.compile("[《（、；]|[0-9]年")

# Around initials, it also counts how much the context leans to harm and is like the corpus...
HARM_WEIGHT = 20.0
RESEMBLANCE_WEIGHT_FOR_INITIALS = 7.0
# ...against each sign that its writer uses English terms.
ENGLISH_COST = 8.0
_LATIN_WORD = re.compile("[a-z]{2,}")
# No syllable begins with one of these.
_NO_INITIAL = re.compile("[iuv]")
# Two terms that are compared or listed: ts还是js.
_TWO_TERMS = re.compile("[a-z](?:和|与|跟|或|还是|比|到|转)[a-z]")

# From this learned weight on, a word in the context shows that the text may have something to hide.
_CLEAR_HARM = 1.0

# jieba's tags for the names of people, places and other things.
_NAME_ENTRY = re.compile(r"\n(\w\w+) \d+ (?:nr|ns|nz)")
# Added to the counts of a character in names, of a character in text and of a word in the corpus.
_NAME_SMOOTHING = 0.3
_TEXT_SMOOTHING = 2e-6
_WORD_SMOOTHING = 0.5


class Contexts:
    """Gives a context its credit: above 0 if it makes a disguise likelier, and else below."""

    def __init__(self, model: LanguageModel, corpus: Sequence[str]) -> None:
        self._model = model
        self.has_a_corpus = bool(corpus)
        self._in_corpus = Counter(word for text in corpus for word in set(_words(text)))
        self._corpus_scale = self._in_corpus.total() / sum(model.word_counts.values())
        self._corpus_pairs = frozenset(pair for text in corpus for pair in _pairs(text))
        odds = (len(self._corpus_pairs) / _HALF_FAMILIAR_PAIRS) ** _FAMILIARITY_GROWTH
        self._usual_familiarity = odds / (1 + odds)
        self._in_names = Counter("".join(_NAME_ENTRY.findall(dictionary_text())))
        self._names_size = self._in_names.total()

    def name_odds(self, char: str) -> float:
        """By how many nats a character is commoner in names than in text."""
        in_names = (self._in_names[char] + _NAME_SMOOTHING) / self._names_size
        return math.log(in_names / (math.exp(self._model.unigram(char)) + _TEXT_SMOOTHING))

    def around_characters(self, context: str, is_listed: bool) -> float:
        """The credit for a homophone, a swap or the like. `is_listed` says that it makes a word of
        the lexicon."""
        words = _words(context)
        chars = "".join(words)
        are_rare = [self._model.unigram(char) < _MAX_RARE_SCORE for char in chars]
        credit = RESEMBLANCE_WEIGHT * self._resemblance(words)
        credit -= NAMES_WEIGHT * _mean([self.name_odds(char) for char in chars])
        credit -= RARE_CHARACTERS_WEIGHT * _mean(are_rare)
        credit -= LENGTH_WEIGHT * math.log(1 + len(words) / _SHORT_TEXT_WORDS)
        if _EDITED_PROSE.search(context):
            credit -= EDITED_PROSE_COST
        familiarity = min(MAX_CREDIT, FAMILIARITY_WEIGHT * self._familiarity(context))
        if is_listed:
            # People hide such a word in texts on any subject.
            familiarity = max(0.0, familiarity)
        return max(-MAX_COST, min(MAX_CREDIT, credit) + familiarity)

    def around_initials(self, context: str) -> float:
        """The credit for letters as initials, where they may as well be an abbreviation."""
        words, harm = _words(context), self._model.harm
        credit = HARM_WEIGHT * _mean([harm.get(char, 0.0) for char in "".join(words)])
        credit += RESEMBLANCE_WEIGHT_FOR_INITIALS * self._resemblance(words)
        credit += FAMILIARITY_WEIGHT * self._familiarity(context)
        lowered = context.lower()
        latin_words = _LATIN_WORD.findall(lowered)
        signs_of_english = (
            not ENGLISH.isdisjoint(latin_words),
            any(map(_NO_INITIAL.search, latin_words)),
            _TWO_TERMS.search(lowered) is not None,
        )
        return max(-MAX_COST, credit - ENGLISH_COST * sum(signs_of_english))

    def is_harmless(self, context: str) -> bool:
        """Whether the context has none of the words that were learned as harmful. False if none
        were learned."""
        harm = self._model.harm
        return bool(harm) and all(harm.get(word, 0.0) < _CLEAR_HARM for word in _words(context))

    def _familiarity(self, context: str) -> float:
        """The share of the context's pairs that the corpus holds, less the usual share. It is 0
        with no corpus."""
        are_known = [pair in self._corpus_pairs for pair in _pairs(context)]
        return _mean([is_known - self._usual_familiarity for is_known in are_known])

    def _resemblance(self, words: Sequence[str]) -> float:
        """By how many nats the words are commoner in the corpus than in the dictionary, on average.
        It is 0 with no corpus."""
        ratios = []
        for word in words:
            expected = self._corpus_scale * self._model.word_counts.get(word, 1)
            ratios.append((self._in_corpus[word] + _WORD_SMOOTHING) / (expected + _WORD_SMOOTHING))
        return _mean([math.log(ratio) for ratio in ratios])


def _words(text: str) -> list[str]:
    return [word for run in HAN_RUN.findall(text) for word in dictionary_words(run)]


def _pairs(text: str) -> list[str]:
    return [pair for run in HAN_RUN.findall(text) for pair in map(add, run, run[1:])]


def _mean(values: Sequence[float]) -> float:
    return sum(values) / (len(values) + _NEUTRAL_ITEMS)
