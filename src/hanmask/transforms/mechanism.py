"""A mechanism: one transform or a chain of them, with checked parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType

from hanmask.errors import InputError, unknown
from hanmask.records import CLEAN, LABELS, Guarantee, Label, Params, Scalar
from hanmask.specs import DRAW_KEY, RESERVED, LinkSpec, draw_name, format_link, parse_mechanism
from hanmask.transforms.params import Param
from hanmask.transforms.transform import Transform

Lookup = Callable[[str], Transform]

_STRONGEST_FIRST: tuple[Guarantee, ...] = ("exact", "aligned", "checked", "unverified")
_LONGEST_CHAIN = 8
DRAW = Param(DRAW_KEY, 1, minimum=1, maximum=100)


@dataclass(frozen=True)
class Link:
    """One transform of a chain, with its parameters.

    `params` are all of them, and `declared` those that differ from their defaults. `name` and
    `spec` include the package, where one was named. `key` never does: it seeds the random draws.
    """

    name: str
    transform: Transform
    params: Params
    declared: Params
    guarantee: Guarantee
    spec: str
    key: str


@dataclass(frozen=True)
class Mechanism:
    """A chain of links, often of only one. `spec` is canonical, and `guarantee` the weakest
    link's.

    `draw` belongs to the whole chain. It stands in the spec after the last link, and is no
    parameter of any transform.
    """

    spec: str
    links: tuple[Link, ...]
    family: str
    guarantee: Guarantee
    keeps_label: tuple[Label, ...]
    draw: int = 1

    def at_draw(self, draw: int) -> "Mechanism":
        """The same chain, for its Nth different case of each seed."""
        specs = [link.spec for link in self.links]
        last = self.links[-1]
        if draw > 1:
            specs[-1] = format_link(last.name, {**last.declared, draw_name(last.params): draw})
        return replace(self, spec="+".join(specs), draw=draw)


CLEAN_MECHANISM = Mechanism(CLEAN, (), CLEAN, "exact", LABELS)


def build(spec: str, lookup: Lookup) -> Mechanism:
    """The mechanism that a spec names. Raises InputError for one that cannot work."""
    parsed = parse_mechanism(spec)
    if parsed == [LinkSpec(CLEAN, {})]:
        return CLEAN_MECHANISM
    _check_names(spec, parsed)
    transforms = [lookup(each.name) for each in parsed]
    draw = _take_draw(spec, parsed, transforms)
    links = tuple(
        bind(each.name, transform, each.values)
        for each, transform in zip(parsed, transforms, strict=True)
    )
    _check_order(links)
    guarantee = max((link.guarantee for link in links), key=_STRONGEST_FIRST.index)
    mechanism = Mechanism(
        spec="+".join(link.spec for link in links),
        links=links,
        family=links[0].transform.family if len(links) == 1 else "chain",
        guarantee=guarantee,
        # Where nothing shows that the meaning is kept, neither label can be relied on.
        keeps_label=() if guarantee == "unverified" else _labels_kept(links),
    )
    return mechanism if draw is None else mechanism.at_draw(draw)


def _check_names(spec: str, parsed: list[LinkSpec]) -> None:
    if len(parsed) > _LONGEST_CHAIN:
        raise InputError(f"The chain {spec!r} has more than {_LONGEST_CHAIN} links.")
    for name, _ in parsed:
        if name in RESERVED:
            raise InputError(
                f"In {spec!r}, {name!r} is no single transform, so it takes no parameters and "
                "cannot be in a chain. `hanmask list` shows the transforms."
            )


def _take_draw(spec: str, parsed: list[LinkSpec], transforms: list[Transform]) -> int | None:
    """Remove `draw=N` from the links' values, and return N."""
    draws = set()
    for link, transform in zip(parsed, transforms, strict=True):
        key = draw_name([param.name for param in transform.params])
        if key in link.values:
            draws.add(int(DRAW.read(link.values.pop(key))))
    if len(draws) > 1:
        raise InputError(f"The chain {spec!r} names two draws. Give draw=N once, for all of it.")
    return draws.pop() if draws else None


def _labels_kept(links: tuple[Link, ...]) -> tuple[Label, ...]:
    return tuple(
        label for label in LABELS if all(label in link.transform.keeps_label for link in links)
    )


def bind(name: str, transform: Transform, values: Mapping[str, Scalar]) -> Link:
    """A transform with the given values typed and checked, and defaults for the rest."""
    known = {param.name: param for param in transform.params}
    params = {key: param.default for key, param in known.items()}
    for key, value in values.items():
        if key not in known:
            raise unknown(f"parameter of {name}:", key, known)
        try:
            params[key] = known[key].read(value)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    declared = {key: params[key] for key in sorted(params) if params[key] != known[key].default}
    guarantee = transform.guarantee_for(params)
    spec = format_link(name, declared)
    key = format_link(transform.name, declared)
    return Link(name, transform, MappingProxyType(params), declared, guarantee, spec, key)


def _check_order(links: tuple[Link, ...]) -> None:
    """Raise InputError where a link edits sensitive words that an earlier one has hidden."""
    hidden_by = None
    for link in links:
        in_spans = link.guarantee == "aligned" and link.params.get("scope") != "all"
        if hidden_by and (in_spans or link.transform.needs_words):
            raise InputError(
                f"The chain cannot work: {link.name} edits the seed's sensitive words, and after "
                f"{hidden_by} they are no longer in the text. Put {link.name} first."
            )
        if link.transform.hides_words:
            hidden_by = link.name
