"""Rows that are read again later, kept on disk so that memory does not grow with the input."""

import logging
import marshal
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, starmap
from typing import Any, Generic, TypeVar

from hanmask.errors import InputError

T = TypeVar("T")

_BATCH = 256


def no_room(error: Exception) -> InputError:
    """Return the error for a temporary file that cannot be written."""
    return InputError(
        f"Cannot keep a temporary file in {tempfile.gettempdir()} ({error}). "
        "Free some space, or point TMPDIR at another disk."
    )


class Spool(Generic[T]):
    """A sized collection that can be iterated many times, even if the input file changes.

    `rows` are tuples of plain values, which `build` takes as arguments. `notes` tell the user
    how the input was read, where that may surprise, and `facts` hold what was understood of it.
    """

    def __init__(self, rows: Iterable[tuple[Any, ...]], build: Callable[..., T]) -> None:
        self.notes: list[str] = []
        self.facts: dict[str, Any] = {}
        self._build = build
        self._length = 0
        self._batch_sizes: list[int] = []
        self._file = tempfile.SpooledTemporaryFile(8 * 2**20)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.extend(rows)

    def extend(self, rows: Iterable[tuple[Any, ...]]) -> None:
        self._file.seek(0, os.SEEK_END)
        rows = iter(rows)
        while batch := list(islice(rows, _BATCH)):
            try:
                self._batch_sizes.append(self._file.write(marshal.dumps(batch)))
            except OSError as error:
                raise no_room(error) from error
            self._length += len(batch)

    def note(self, text: str) -> None:
        """Tell the user something now, and keep it in `notes`."""
        self.notes.append(text)
        logging.getLogger("hanmask").warning("%s", text)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        # Each pass keeps its own offset, since several may be under way at once.
        offset = 0
        for size in self._batch_sizes:
            self._file.seek(offset)
            offset += size
            yield from starmap(self._build, marshal.loads(self._file.read(size)))
