from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from support.suites import INIT, JUDGES, PLUGIN, ROWS, write_seeds

from hanmask.suite import judging


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    Path("judges.py").write_text(JUDGES, encoding="utf-8")
    Path("p.py").write_text(PLUGIN, encoding="utf-8")
    write_seeds(ROWS)


@pytest.fixture(autouse=True)
def seeded_samples(monkeypatch):
    """Each check still draws a new sample, but a test gets the same ones in every run."""
    draws = Random(0)
    monkeypatch.setattr(judging, "random", SimpleNamespace(SystemRandom=lambda: draws))


@pytest.fixture
def accepted(cli):
    assert cli(*INIT).exit_code == cli("check", "--accept").exit_code == 0
    Path("calls.log").unlink()
