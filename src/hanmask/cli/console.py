"""Results go to standard output or a file, and notes to standard error."""

import sys
from collections.abc import Iterable
from pathlib import Path

from hanmask.files.cells import terminal_text
from hanmask.files.output import open_output


def emit(
    text: str, output: Path | None = None, *, inputs: Iterable[Path] = (), is_csv: bool = False
) -> None:
    """Write a finished result, in which users' text is already made safe."""
    with open_output(output, inputs=tuple(inputs)) as stream:
        if is_csv and _is_file(output):
            # Without it, Excel takes the file to be in the system's code page.
            stream.write("\ufeff")
        stream.write(text)
        if not text.endswith("\n"):
            stream.write("\n")


def _is_file(output: Path | None) -> bool:
    return output is not None and str(output) != "-" and output.parts[:2] != ("/", "dev")


def note(text: str) -> None:
    """Tell the user something. Control characters in it are shown as text."""
    print("\n".join(map(terminal_text, text.split("\n"))), file=sys.stderr)
