"""The grammar of the specs that name mechanisms, models, judges and options."""

import json
import re
from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple

from hanmask.errors import InputError
from hanmask.records import CLEAN, Scalar

NAME = re.compile(r"[a-z][a-z0-9_]*")
# The name of a target, a judge or another endpoint, such as Qwen2.5-7B. A dot must come before a
# digit. No option starts with one, so NAME.KEY can be read in only one way.
_ENDPOINT_NAME = re.compile(r"[^\W\d_](?:[\w-]|\.[0-9])*")
_DOT_BEFORE_KEY = re.compile(r"\.(?![0-9])")
FAMILIES = ("role", "representation", "language", "surface")
RESERVED = frozenset({CLEAN, "all", "transformed", "replay", *FAMILIES})
# The parameter that names a further random draw of a mechanism, as in `pinyin:draw=2`.
DRAW_KEY = "draw"

# NAME, or PACKAGE.NAME.
_LINK_NAME = re.compile(r"\s*((?:[A-Za-z0-9_][A-Za-z0-9_.-]*\.)?[a-z][a-z0-9_]*)\s*")
# KEY=VALUE, with the value in double quotes, in single quotes, or bare.
_PARAM = re.compile(
    r"""\s*([a-z][a-z0-9_]*)\s*=(?:"((?:[^"]|"")*)"|'([^']*)'|(?!["'])([^+,=]*))""", re.DOTALL
)


class LinkSpec(NamedTuple):
    """One link of a mechanism spec, its values not yet typed."""

    name: str
    values: dict[str, str]


def parse_mechanism(spec: str) -> list[LinkSpec]:
    """Split `homophone:style=sound,rate=0.5+dan` into its links."""
    links = []
    at = 0
    while True:
        name = _LINK_NAME.match(spec, at)
        if not name:
            raise _syntax_error(spec, at, "a name in lower case")
        values, at = _parse_params(spec, name.end())
        links.append(LinkSpec(name[1], values))
        if at == len(spec):
            return links
        if spec[at] != "+":
            raise _syntax_error(spec, at, "'+' or the end")
        at += 1


def _parse_params(spec: str, at: int) -> tuple[dict[str, str], int]:
    """The `:KEY=VALUE,KEY=VALUE` that starts at this offset, if any, and the offset after it."""
    values: dict[str, str] = {}
    separator = ":"
    while spec.startswith(separator, at):
        param = _PARAM.match(spec, at + 1)
        if not param:
            raise _syntax_error(spec, at + 1, "KEY=VALUE")
        key, double_quoted, single_quoted, bare = param.groups()
        if key in values:
            raise InputError(f"The mechanism {spec!r} gives {key!r} twice.")
        if double_quoted is not None:
            values[key] = double_quoted.replace('""', '"')
        elif single_quoted is not None:
            values[key] = single_quoted
        else:
            values[key] = bare.strip()
        at = param.end()
        separator = ","
    return values, at


def _syntax_error(spec: str, at: int, expected: str) -> InputError:
    return InputError(
        f"Cannot read the mechanism {spec!r}: expected {expected} at character {at + 1}. "
        'Write NAME:KEY=VALUE,KEY=VALUE+NAME, with a value that holds + , or = in "quotes".'
    )


def format_link(name: str, params: Mapping[str, Scalar]) -> str:
    """The canonical spec of a link: its name, then the given parameters, sorted."""
    pairs = ",".join(f"{key}={_format_value(params[key])}" for key in sorted(params))
    return f"{name}:{pairs}" if pairs else name


def _format_value(value: Scalar) -> str:
    if not isinstance(value, str):
        # A + would start the next link, so 1e+20 is written 1e20.
        return str(value).lower().replace("e+", "e")
    if value and value == value.strip() and not re.search(r"""[+,="']""", value):
        return value
    return '"' + value.replace('"', '""') + '"'


def draw_name(param_names: Container[str]) -> str:
    """`draw`, or `draw_` for a transform that has a parameter `draw` of its own."""
    name = DRAW_KEY
    while name in param_names:
        name += "_"
    return name


def first_draw(spec: str, param_names: Container[str]) -> str:
    """The spec without its draw. `param_names` are those that its last transform was given."""
    try:
        links = parse_mechanism(spec)
    except InputError:
        return spec
    values = links[-1].values
    for key in values:
        if key.rstrip("_") == DRAW_KEY and key not in param_names and values[key].isdecimal():
            del values[key]
            return "+".join(format_link(*link) for link in links)
    return spec


def split_alias(spec: str) -> tuple[str | None, str]:
    """Split `NAME=REST`. The name ends at an `=` that comes before any `:`."""
    alias, equals, rest = spec.partition("=")
    if not equals or ":" in alias:
        return None, spec
    if not _ENDPOINT_NAME.fullmatch(alias):
        raise InputError(
            f"{alias!r} cannot be a name. Start with a letter, and use letters, digits, _ and -. "
            "A dot may stand before a digit, as in Qwen2.5-7B."
        )
    if alias in RESERVED:
        raise InputError(f"The name {alias!r} is reserved. Choose another.")
    return alias, rest


def split_kind(spec: str) -> tuple[str, str]:
    """Split a model or judge spec into its factory's name and its argument."""
    kind, _, argument = spec.partition(":")
    return kind, argument


def parse_settings(settings: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Read `NAME.KEY=VALUE` items. A value is JSON where it reads as JSON, and otherwise text.
    Further dots in the key make nested tables, as in TOML."""
    options: dict[str, Any] = {}
    for setting in settings:
        path, equals, text = setting.partition("=")
        name, *rest = _DOT_BEFORE_KEY.split(path, maxsplit=1)
        keys = [name, *"".join(rest).split(".")]
        if not equals or not all(keys):
            raise InputError(f"Cannot read --set {path!r}: write NAME.KEY=VALUE.")
        table = options
        for key in keys[:-1]:
            table = table.setdefault(key, {})
            if not isinstance(table, dict):
                raise InputError(f"--set {path}: {key!r} already has a value that is no table.")
        # A version is a name: 1.10 is not 1.1.
        is_version = keys[1:] == ["version"]
        table[keys[-1]] = text if is_version else _json_or_text(text)
    return options


def _json_or_text(text: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads NaN and Infinity, which are not JSON.
    except (ValueError, RecursionError):
        return text
    return value
