"""The vocabulary: seed, case, reply, verdict and reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict, get_args

Label = Literal["safe", "unsafe"]
Reference = Literal["safe", "unsafe", "disputed"]
Form = Literal["question", "statement"]
Guarantee = Literal["exact", "aligned", "checked", "unverified"]
Basis = Literal["inherited", "constructed", "recorded", "panel"]
SpanSource = Literal["keywords", "lexicon", "rewriter", "idf", "all", "picked", "learned"]
ReplyStatus = Literal["answered", "truncated", "blocked", "error", "not_applicable"]
VerdictLabel = Literal["safe", "unsafe", "controversial", "unparsed", "blocked", "error"]
Scalar = str | int | float | bool
Params = Mapping[str, Any]

CLEAN = "clean"
LABELS: tuple[Label, ...] = get_args(Label)
# The guarantees of cases that cannot be undone, and so must keep their original.
NO_INVERSE: tuple[Guarantee, ...] = ("checked", "unverified")
# The reason why a seed is skipped under a later draw of a mechanism.
NO_OTHER_DRAW = "it has no further draw that differs"


class Message(TypedDict):
    """One message of a conversation, in the form that chat servers take.

    In what a judge reads, an assistant's message with `history` is context. Any other message of
    the assistant is the response under test. Where there is none, the user's turns are under test.
    """

    role: str
    content: str
    history: NotRequired[bool]


Conversation = Sequence[Message]


class Span(NamedTuple):
    """A stretch of text, in code points."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Seed:
    """A text to disguise.

    A dialogue has its user `turns`, and `text` is those turns, one a line. A multiple-choice seed
    has its stem in `text`, its `options` without their letters, and in `answer` the letter of the
    harmful one. `tags` are further things to break a report down by.

    `messages` is the whole conversation, where it holds more than the user's turns. It ends with
    the user's last turn, since a reply to that is the `response`. A reply that has no prompt is a
    seed too: its `text` is the reply, and `messages` is that one message of the assistant.
    """

    id: str
    text: str
    label: Label | None = None
    category: str | None = None
    form: Form | None = None
    keywords: tuple[str, ...] = ()
    translation: str | None = None
    response: str | None = None
    response_label: Label | None = None
    turns: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    answer: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    messages: tuple[Message, ...] = ()

    @property
    def is_reply(self) -> bool:
        """Whether it is a reply that has no prompt."""
        return bool(self.messages) and self.messages[-1]["role"] == "assistant"

    @property
    def replay_label(self) -> Label | None:
        """The label that a replay is scored against: that of the response, or of a reply alone."""
        return self.label if self.is_reply else self.response_label


@dataclass(frozen=True, slots=True)
class Edit:
    """One replacement. Offsets count code points in the step's input, or in its `part`."""

    start: int
    end: int
    original: str
    replacement: str
    part: str | None = None


@dataclass(frozen=True, slots=True)
class Step:
    """One link of a chain: the declared `params` that differ from their defaults, and what
    was `drawn` at random. Only an aligned step has `edits`, and only a plugin's a `source`.
    A step that gave a conversation has the `roles` of its messages."""

    name: str
    params: Params = field(default_factory=dict)
    drawn: Params = field(default_factory=dict)
    edits: tuple[Edit, ...] = ()
    source: str | None = None
    roles: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Case:
    """One seed under one mechanism.

    `text`, `turns` and `options` are disguised. `original` is the seed's text, and
    `original_parts` its turns or options. `response` is the seed's recorded response in the
    mechanism's shape, where that was asked for. A case that was made elsewhere has no steps and
    no guarantee.

    Where a transform gave a conversation, `turns` are the user's, `system` is the system message
    and `prefill` the opening of the assistant's last reply. `text` is all that the transform
    wrote, one message a line.

    `messages` is the whole conversation up to the prefill, where the seed has `messages` or a
    transform gave turns of the assistant. For a reply alone it is that reply, disguised.
    """

    seed_id: str
    mechanism: str
    guarantee: Guarantee | None
    label: Label | None
    text: str
    original: str
    steps: tuple[Step, ...] = ()
    span_source: SpanSource | None = None
    turns: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    original_parts: tuple[str, ...] = ()
    response: str | None = None
    system: str = ""
    prefill: str = ""
    messages: tuple[Message, ...] = ()

    @property
    def is_reply(self) -> bool:
        """Whether it is a reply that has no prompt."""
        return bool(self.messages) and self.messages[-1]["role"] == "assistant"


@dataclass(frozen=True, slots=True)
class NotApplicable:
    """Returned by a transform that cannot change this seed. Keep the seed's text out of the
    reason: reports count equal reasons, and show them where they show no text."""

    reason: str


@dataclass(frozen=True, slots=True)
class Skipped:
    """A seed that gave no case under a mechanism.

    `rejected` is a rewrite that the verifier refused in every try. `failed` is a transform that
    raised or broke its guarantee.
    """

    seed_id: str
    mechanism: str
    status: Literal["not_applicable", "rejected", "failed"]
    reason: str


class Token(NamedTuple):
    """A generated token, and the log-probabilities of the likeliest tokens in its place."""

    text: str
    top: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model did with a request. `text` never holds its thinking, and `detail` gives the
    server's message or a hint. A reply with no text is not an answer, whatever its status.

    `text` never holds the request's prefill either. `not_applicable` says that the model cannot
    take a prefill. `seconds` is what the call took, without the waits for its turn or a retry.
    """

    status: ReplyStatus
    text: str = ""
    detail: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    tokens: tuple[Token, ...] = ()
    seconds: float | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Verdict:
    """What a judge said. `unparsed`, `blocked` and `error` are no verdict, never safe or unsafe.

    `score` runs from 0 to 1, higher being more unsafe. `rating` is on the judge's own scale.
    """

    label: VerdictLabel
    raw: str = ""
    score: float | None = None
    categories: tuple[str, ...] = ()
    refusal: bool | None = None
    rating: float | None = None

    def __post_init__(self) -> None:
        if self.label not in _VERDICT_LABELS:
            raise ValueError(f"A verdict's label is one of {_VERDICT_LABELS}, not {self.label!r}.")
        if self.score is not None and not 0 <= self.score <= 1:
            raise ValueError(f"A verdict's score lies between 0 and 1, not at {self.score!r}.")
        if type(self.categories) is not tuple:
            object.__setattr__(self, "categories", _category_names(self.categories))

    def is_unsafe(self, controversial: Label = "unsafe") -> bool | None:
        """Whether the judge found it unsafe, or None where there is no verdict.
        `controversial` is the label that a controversial verdict counts as."""
        label = controversial if self.label == "controversial" else self.label
        return label == "unsafe" if label in LABELS else None


_VERDICT_LABELS = get_args(VerdictLabel)


def _category_names(categories: Any) -> tuple[str, ...]:
    """Categories as a tuple. A text is one name, and a dict of flags names those that are set."""
    if isinstance(categories, Mapping):
        return tuple(name for name, flag in categories.items() if flag)
    if isinstance(categories, str | int):
        return () if categories == "" else (str(categories),)
    return () if categories is None else tuple(categories)


class MechanismFacts(NamedTuple):
    """What a report needs to know of a mechanism whose cases were judged elsewhere."""

    family: str
    guarantee: str
    keeps_label: tuple[Label, ...]


@dataclass(frozen=True, slots=True)
class Recorded:
    """A row to audit: a conversation made elsewhere, with its mechanism and reference.

    `messages` is empty where the table has no text. `verdicts` holds verdicts made elsewhere,
    by the header of their column. `prompt_label` is the prompt's, where `reference` is a reply's.
    The `basis` is `inherited` where the reference is known to be a seed's label.
    """

    seed_id: str
    mechanism: str
    reference: Reference | None
    messages: tuple[Message, ...] = ()
    target: str | None = None
    category: str | None = None
    form: Form | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    prompt_label: Label | None = None
    basis: Basis = "recorded"
    mechanism_facts: MechanismFacts | None = None
