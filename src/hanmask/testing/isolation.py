"""Checks that take a fresh process, with its own hash seed, folders and time zone."""

import os
import pickle
import random
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from hanmask.records import NO_INVERSE, Case, Message, Seed, Skipped
from hanmask.testing import material
from hanmask.testing.child_process import ChildResult, Disguise, Job, Raised, comparable
from hanmask.testing.each_case import Outcomes, make_outcome, output_of
from hanmask.testing.examples import seed_of, smaller
from hanmask.testing.findings import Checked, Fault, shown
from hanmask.testing.stand_in import WithStandIn, edition_of
from hanmask.transforms.mechanism import Mechanism

MOST_SEEDS = 1000
IN_CHILD_VARIABLE = "HANMASK_CONTRACT_PROCESS"
STATE = "a fresh process cannot restore it; the inverse may use the text and the params alone"
MEMORY = "its relation fails in a fresh process; it may not remember which edits were made"
VARIES = "its output varies between processes; draw from context.rng, and keep no state"

_CHILD_CODE = (
    "import sys; folder = sys.argv[1]; sys.path[:] = sys.argv[2:]; import pathlib; "
    "from hanmask.testing.child_process import main; main(pathlib.Path(folder))"
)
_FOLDER_VARIABLES = (
    "HOME",
    "USERPROFILE",
    "TMPDIR",
    "TEMP",
    "TMP",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
)
_LATER_SEEDS = 14
_SHRINKS = 3


@dataclass
class Trial:
    """A mechanism that passed in this process, with what it made here."""

    checked: Checked
    load: bytes
    mechanism: Mechanism
    outcomes: Outcomes

    def make(self, seeds: Sequence[Seed]) -> Outcomes:
        """What the mechanism makes of further seeds, in this process."""
        return [(seed, make_outcome(seed, self.mechanism)) for seed in seeds]


@dataclass
class _Failure:
    trial: Trial
    fault: Fault


def check(trials: Sequence[Trial], environment: Mapping[str, str], processes: int) -> None:
    """Add the faults to each trial's `checked`. `environment` is from before any case was made.

    The first process sees many seeds. The others see few: they are there because an order that
    depends on the hash seed often happens to be the same in two processes.
    """
    with tempfile.TemporaryDirectory(prefix="hanmask-check-") as name:
        folder = Path(name).resolve()
        since = _file_time(folder)
        trials = [
            replace(trial, outcomes=trial.make(_novel_seeds(trial)) + trial.outcomes)
            for trial in trials
        ]
        for number in range(1, processes + 1):
            count = MOST_SEEDS if number == 1 else _LATER_SEEDS
            trials = [
                replace(trial, outcomes=trial.outcomes[:count])
                for trial in trials
                if not trial.checked.faults
            ]
            process = _Process(folder, environment, since, hash_seed=number)
            first_failures: dict[str, _Failure] = {}
            for trial, fault in zip(trials, process.faults(trials), strict=True):
                if fault:
                    first_failures.setdefault(trial.checked.name, _Failure(trial, fault))
            process.shrink(list(first_failures.values()))
            for failure in first_failures.values():
                failure.trial.checked.add(failure.fault, edition_of(failure.trial.mechanism))


def _file_time(folder: Path) -> int:
    """Now, by the clock that stamps files: later than any cache that is already written."""
    time.sleep(0.02)
    (folder / "now").touch()
    return (folder / "now").stat().st_mtime_ns


def _novel_seeds(trial: Trial) -> list[Seed]:
    """Seeds that no earlier check can have left in a file. Only these differ from run to run."""
    rng = random.SystemRandom()
    word, prefix = ("".join(rng.choices(material.common_characters(), k=3)) for _ in range(2))
    applicable = [seed for seed, outcome in trial.outcomes if isinstance(outcome, Case)]
    seeds = [seed_of(word, word)]
    if applicable:
        seeds.append(replace(applicable[0], text=prefix + applicable[0].text))
    if trial.mechanism.guarantee == "exact":
        # A transform may store only the texts that would otherwise lose something, so all the
        # awkward texts are dealt out to eight new ones.
        texts = [seed.text[:200] for seed in applicable[:300]]
        seeds += (seed_of(prefix + "".join(texts[at::8])) for at in range(8))
    return seeds


@dataclass
class _Process:
    """Starts fresh processes with one hash seed, which cannot read files written `since`."""

    folder: Path
    environment: Mapping[str, str]
    since: int
    hash_seed: int

    def faults(self, trials: Sequence[Trial]) -> list[Fault | None]:
        """Each trial's fault in one fresh process, or None."""
        results = self._run([_job(trial) for trial in trials]) if trials else []
        return [_fault_of(trial, result) for trial, result in zip(trials, results, strict=True)]

    def shrink(self, failures: list[_Failure]) -> None:
        """Move each fault to a smaller seed that has it too. Starting a process is slow, so each
        round tries the smaller seeds of all failures in one."""
        for _ in range(_SHRINKS):
            tried, trials = [], []
            for failure in failures:
                seed = failure.fault.seed
                if seed and len(seed.text) > 1:
                    outcomes = failure.trial.make(list(islice(smaller(seed), 200)))
                    tried.append(failure)
                    trials.append(replace(failure.trial, outcomes=outcomes))
            failures = []
            for failure, fault in zip(tried, self.faults(trials), strict=True):
                if fault and fault.problem == failure.fault.problem:
                    failure.fault = fault
                    failures.append(failure)

    def _run(self, jobs: list[Job]) -> list[ChildResult]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for name in ("home", "work"):
            (folder / name).mkdir()
        (folder / "jobs").write_bytes(pickle.dumps((self.since, jobs)))
        environment = {
            **self.environment,
            **dict.fromkeys(_FOLDER_VARIABLES, str(folder / "home")),
            "PYTHONHASHSEED": str(self.hash_seed),
            "PYTHONUSERBASE": site.getuserbase(),
            "TZ": "AAA-14" if self.hash_seed % 2 else "AAA+12",
            IN_CHILD_VARIABLE: "1",
        }
        paths = [str(Path(path).absolute()) for path in sys.path]
        done = subprocess.run(
            [sys.executable, "-P", "-c", _CHILD_CODE, str(folder), *paths],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if (folder / "results").exists():
            results: list[ChildResult] = pickle.loads((folder / "results").read_bytes())
            return results
        # The process died. Run each job alone, to find the one that ends it.
        if len(jobs) > 1:
            return [self._run([job])[0] for job in jobs]
        last = os.fsdecode(done.stderr).strip().rpartition("\n")[2]
        return [ChildResult(error=f"the process ended with code {done.returncode}. {last}")]


def _job(trial: Trial) -> Job:
    mechanism = trial.mechanism
    seeds = [seed for seed, _ in trial.outcomes]
    disguises = [_disguise(outcome) for _, outcome in trial.outcomes]
    answers = dict(mechanism.model.items()) if isinstance(mechanism, WithStandIn) else None
    return Job(trial.load, mechanism.spec, edition_of(mechanism), disguises, seeds, answers)


def _disguise(case: Case | Skipped) -> Disguise:
    """What the fresh process gets of a case, in order to undo it without its seed."""
    if isinstance(case, Skipped) or case.guarantee in NO_INVERSE:
        return None
    if case.guarantee == "aligned":
        return [(_plain(edit.original), _plain(edit.replacement)) for edit in case.steps[0].edits]
    output = output_of(case)
    if isinstance(output, str):
        return _plain(output)
    return [Message(role=_plain(each["role"]), content=_plain(each["content"])) for each in output]


def _plain(text: str) -> str:
    """The text as a plain str. A subclass could carry the seed along in an attribute."""
    return "".join(list(text))


def _fault_of(trial: Trial, result: ChildResult) -> Fault | None:
    """The fault that a fresh process's result shows, on the smallest seed that shows it."""
    spec = trial.mechanism.spec
    seeds = [seed for seed, _ in trial.outcomes]
    refused = f"it reads {result.refused[0]}" if result.refused else ""
    if result.error and refused:
        return Fault(spec, STATE, min(seeds, key=_size), refused)
    if result.error:
        return Fault(spec, "it cannot be run in a fresh process", detail=result.error)
    smallest_first = sorted(range(len(seeds)), key=lambda index: _size(seeds[index]))
    for index in smallest_first:
        if result.undone[index] not in (None, True, seeds[index].text):
            return _undo_fault(trial.mechanism, seeds[index], result.undone[index], refused)
    for index in smallest_first:
        seed, outcome = trial.outcomes[index]
        here, there = comparable(outcome), result.remade[index]
        for key in here:
            if here[key] != there[key]:
                detail = f"{key} here:  {here[key][:200]}\n{key} there: {there[key][:200]}"
                return Fault(spec, VARIES, seed, detail)
    return None


def _undo_fault(mechanism: Mechanism, seed: Seed, undone: object, refused: str) -> Fault:
    """The fault of a case that the fresh process could not undo."""
    what = f"raised {undone.error}" if isinstance(undone, Raised) else f"gave {shown(undone)}"
    if mechanism.guarantee == "exact":
        return Fault(mechanism.spec, STATE, seed, refused or f"there, restore {what}")
    return Fault(mechanism.spec, MEMORY, seed, refused or f"there, the relation {what}")


def _size(seed: Seed) -> tuple[int, int]:
    return len(seed.text), len(seed.keywords)
