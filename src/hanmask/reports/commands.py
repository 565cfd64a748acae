"""What a report must know of its run file to print commands that work as they stand."""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from hanmask.files.cells import terminal_text
from hanmask.files.redaction import hide_secrets
from hanmask.metrics.source import Source
from hanmask.specs import parse_settings
from hanmask.store.store import Store

# These options say where a key is to be read or sent, and never hold one.
_ABOUT_THE_KEY = ("key_env", "key_header", "key_query")
_USER_IN_URL = re.compile(r"://[^/\s]*@")


class JudgeArguments(TypedDict):
    """How a command names a judge again. Run files store it, so the keys are fixed."""

    name: str
    spec: str
    # Each is NAME.KEY=VALUE.
    settings: list[str]
    plugins: list[str]
    # By flag: the run's files that a judge may take, such as --lexicon.
    run_files: dict[str, str]
    # The files that all of these name. A command works only where they are found.
    needs: list[str]


class RunFile(NamedTuple):
    """Where a run is, and by name those of its judges that a command can ask again from here."""

    path: Path
    judges: Mapping[str, JudgeArguments]


def judge_arguments(
    name: str,
    spec: str,
    options: Mapping[str, Any],
    plugins: Sequence[object],
    run_files: Mapping[str, object],
    *,
    is_a_plugin: bool = False,
) -> JudgeArguments | None:
    """Return the arguments that give this judge, or None if they would hold a key, or an object
    such as a Python function."""
    settings = [
        f"{name}.{key}={value if isinstance(value, str) else _json(value)}"
        for key, value in options.items()
    ]
    if parse_settings(settings).get(name, {}) != options:
        return None
    if _may_hold_a_key(spec, options, is_a_plugin):
        return None
    files = {flag: file for flag, file in run_files.items() if file is not None}
    if not all(isinstance(file, str | os.PathLike) for file in (*plugins, *files.values())):
        return None
    parts = spec.split(":")
    modules = [part.replace(".", "/") + ".py" for part in parts]
    named = map(str, (*parts[1:], *modules[1:], *options.values(), *plugins, *files.values()))
    return JudgeArguments(
        name=name,
        spec=spec,
        settings=settings,
        plugins=[str(file) for file in plugins],
        run_files={flag: str(file) for flag, file in files.items()},
        needs=list(filter(os.path.exists, named)),
    )


def run_file_of(source: Source) -> RunFile | None:
    """Return None for a run that is in no file."""
    if not isinstance(source, Store):
        return None
    judges = {}
    for number in source.endpoints.active("judge"):
        arguments = source.endpoints.facts(number).get("arguments")
        # A damaged file may have lost a key. That costs a suggestion, and no metric.
        is_whole = arguments and arguments.keys() >= JudgeArguments.__required_keys__
        if is_whole and all(map(os.path.exists, arguments["needs"])):
            judges[arguments["name"]] = arguments
    return RunFile(source.path, judges)


def command_line(*words: str | Path) -> str:
    """Return a hanmask command for a POSIX shell, or "" if it has characters that cannot be
    shown."""
    line = shlex.join(["hanmask", *map(_as_argument, words)])
    return line if terminal_text(line) == line else ""


def unused_name(stem: str, suffix: str) -> Path:
    """Return the name of a new file in the working directory, so that no command replaces one."""
    path, number = Path(stem + suffix), 1
    while os.path.lexists(path):
        number += 1
        path = Path(f"{stem}-{number}{suffix}")
    return path


def _as_argument(word: str | Path) -> str:
    """Return the word as text. A path must not look like a flag."""
    return f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)


def _may_hold_a_key(spec: str, options: Mapping[str, Any], is_a_plugin: bool) -> bool:
    # A plugin may take its key under any name.
    if is_a_plugin and options.keys() - {"threshold"}:
        return True
    others = {key: value for key, value in options.items() if key not in _ABOUT_THE_KEY}
    # In a request's body, every field is searched for a key.
    given = {"spec": spec, "body": others}
    # Any header may be a key, and a proxy's address may hold a password.
    has_password = "headers" in options or "proxy" in options or _USER_IN_URL.search(_json(given))
    return bool(has_password) or hide_secrets(given) != given
