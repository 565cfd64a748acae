import errno
import tempfile

import pytest

from hanmask.errors import InputError
from hanmask.files.spool import Spool


def test_rows_that_are_added_during_a_pass_come_after_the_others():
    spool = Spool([(number,) for number in range(600)], int)
    assert next(iter(spool)) == 0
    spool.extend([(600,)])
    assert (len(spool), list(spool)) == (601, list(range(601)))


def test_a_full_disk_is_explained(monkeypatch):
    def write(self, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", write)
    with pytest.raises(InputError, match=r"No space left.*TMPDIR"):
        Spool([(1,)], int)
