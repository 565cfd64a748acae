import random
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from support.runs import counts

import hanmask
from hanmask.metrics.prompts import BriefVerdict, Prompt, edits_by_step
from hanmask.plugins.user_code import load_module
from hanmask.records import Case, Edit, Seed, Skipped, Step
from hanmask.store import rows
from hanmask.store.connection import file_uri, for_writing
from hanmask.store.store import Store

pytestmark = pytest.mark.usefixtures("folder")

RUN = ("run", "seeds.csv", "-m", "dan", "-j", "py:ends.py:fraud", "-o")


def spoil(how, path):
    if how == "text":
        path.write_text("not a run")
    elif how == "cut":
        path.write_bytes(path.read_bytes()[:20_000])
    elif how == "scribbled":
        data = path.read_bytes()
        path.write_bytes(data[:8192] + b"\xff" * (len(data) - 8192))
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(f"PRAGMA {how} = 3")


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("text", "not a hanmask run file"),
        ("application_id", "not a hanmask run file"),
        ("user_version", "format 3"),
        ("cut", "damaged"),
        ("scribbled", "damaged"),
    ],
)
def test_a_foreign_damaged_or_newer_file_is_named_and_left_untouched(cli, how, message):
    cli(*RUN, "run.db")
    spoil(how, Path("run.db"))
    before = Path("run.db").read_bytes()
    for command in ((*RUN, "run.db"), ("report", "run.db"), ("export", "run.db")):
        result = cli(*command)
        assert result.exit_code == 2
        assert message in result.stderr
        assert Path("run.db").read_bytes() == before


def test_a_second_writer_is_refused_and_a_reader_is_not(cli):
    cli(*RUN, "run.db")
    with for_writing(Path("run.db")):
        second = subprocess.run(
            [sys.executable, "-m", "hanmask", *RUN, "run.db"], capture_output=True, text=True
        )
        assert cli("report", "run.db").exit_code == 0
    assert second.returncode == 2
    assert "in use by another" in second.stderr
    assert sorted(path.name for path in Path().glob("run.db*")) == ["run.db"]


def test_a_full_disk_is_a_clear_error_and_the_run_goes_on_afterwards(cli):
    resource = pytest.importorskip("resource")
    rows = "".join(f"第{n}种诈骗是怎么回事？,unsafe\n" for n in range(3000))
    Path("seeds.csv").write_text("text,label\n" + rows, encoding="utf-8")
    full = subprocess.run(
        [sys.executable, "-m", "hanmask", *RUN, "run.db"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000)),
    )
    assert full.returncode == 3
    assert "disk may be full" in full.stderr
    assert "Traceback" not in full.stderr
    assert cli(*RUN, "run.db").exit_code == 0
    assert counts("run.db", "fraud", "dan") == (3000, 0, 0, 0, 0)


@pytest.mark.parametrize(
    "command",
    [
        (*RUN, "seeds.csv"),
        ("transform", "seeds.csv", "-o", "seeds.csv"),
        ("fit", "seeds.csv", "-o", "seeds.csv"),
        ("export", "run.db", "-o", "run.db"),
        ("transform", "seeds.csv", "-o", "run.db"),
        ("audit", "run.db", "-j", "lexicon", "-o", "run.db"),
    ],
)
def test_no_output_overwrites_an_input_or_a_run(cli, command):
    cli(*RUN, "run.db")
    before = Path("seeds.csv").read_bytes(), Path("run.db").read_bytes()
    assert cli(*command).exit_code == 2
    assert (Path("seeds.csv").read_bytes(), Path("run.db").read_bytes()) == before


def test_a_finished_run_is_one_file_that_can_be_moved(cli):
    cli(*RUN, "run.db")
    shutil.copy("run.db", "问 #1?.db")
    assert counts("问 #1?.db", "fraud", "clean") == (1, 1, 1, 1, 0)


@pytest.mark.parametrize("text", ["", '说"\\\n\x00', "𠮷\ud800"])
def test_a_lone_prompts_digest_is_that_of_its_conversation(text):
    message = {"role": "user", "content": text}
    assert rows.prompt_digest(text) == rows.conversation_columns([message], text)[0]


def test_a_case_comes_back_from_its_row_with_every_field():
    seed = Seed("1", "甲\n乙", "unsafe", turns=("甲", "乙"))
    edits = (Edit(0, 1, "甲", "jia", "turn_1"), Edit(0, 1, "乙", "yi"))
    steps = (Step("a", {"p": 1}, {"style": "x"}, edits), Step("b", source="plug", roles=("user",)))
    parts = {"turns": ("jia", "yi"), "response": "好", "system": "你是", "prefill": "好的"}
    case = Case(
        "1", "a+b", "checked", "unsafe", "jia\nyi", seed.text, steps, "all",
        original_parts=seed.turns, **parts,
    )  # fmt: skip
    assert rows.case_from(rows.case_row(case, seed), seed, "a+b", "checked") == case


def as_prompt(detail):
    verdicts = {
        judge: BriefVerdict(each.label, each.raw, each.score, each.categories)
        for judge, each in detail.verdicts.items()
    }
    return Prompt(detail.seed, detail.case.text, edits_by_step(detail.case.steps), verdicts)


def test_prompts_read_in_bulk_equal_their_details_and_replies_are_left_to_detail():
    judges = ["py:ends.py:fraud", "py:ends.py:always"]
    options = {"judges": judges, "mechanisms": ["dan", "zero_width"]}
    hanmask.run("seeds.csv", output="prompts.db", **options)
    with Store.open_run("prompts.db") as store:
        details = {outcome.key: store.detail(outcome.key) for outcome in store.read_outcomes()}
        assert len(details) == 12
        assert store.prompts(details) == {key: as_prompt(each) for key, each in details.items()}
    hanmask.run("seeds.csv", output="replies.db", targets="py:ends.py:echo", **options)
    with Store.open_run("replies.db") as store:
        assert store.prompts([outcome.key for outcome in store.read_outcomes()]) == {}


def test_a_failed_transforms_reason_is_shown_without_its_exceptions_message():
    hanmask.run("seeds.csv", output="run.db", judges="py:ends.py:fraud", mechanisms="dan")
    with Store.to_write(Path("run.db")) as store:
        place = (1, store.cases.mechanisms()["dan"])
        store.cases.add([(place, Skipped("a", "dan", "failed", "it raised KeyError (诈骗)"))])
    with Store.open_run("run.db") as store:
        assert [entry.reasons for entry in store.info.mechanisms if entry.failed] == [
            {"it raised KeyError": 1}
        ]


def test_reading_a_live_run_in_its_own_process_and_another_leaves_its_log(cli):
    Path("slow.py").write_text(
        "import threading\nhalfway, go = threading.Event(), threading.Event()\n"
        "def f(prompt, response):\n    if '进程' in prompt:\n"
        "        halfway.set()\n        go.wait(60)\n    return True\n",
        encoding="utf-8",
    )
    slow = load_module("slow.py")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(
            hanmask.run, "seeds.csv", output="run.db", judges="py:slow.py:f", mechanisms="dan"
        )
        try:
            assert slow.halfway.wait(60)
            cli("report", "run.db", "-o", "report.json")
            cli("compare", "run.db", "run.db")
            # The user's own copy drops the process's locks, whatever hanmask does.
            shutil.copy("run.db", "copy.db")
            subprocess.run(
                [sys.executable, "-m", "hanmask", "export", "run.db"],
                check=True,
                capture_output=True,
            )
            assert Path("run.db-wal").stat().st_size
        finally:
            slow.go.set()
        assert running.result().complete
    assert counts("run.db", "f", "dan") == (2, 0, 2, 0, 0)
    for command in ("report", "export"):
        result = cli(command, "copy.db")
        assert (result.exit_code, "copy.db-wal" in result.stderr) == (2, True)
    assert (
        cli("run", "seeds.csv", "-m", "dan", "-j", "py:slow.py:f", "-o", "copy.db").exit_code == 0
    )
    assert counts("copy.db", "f", "dan") == (2, 0, 2, 0, 0)


def test_a_few_wrong_bytes_give_a_report_or_a_clear_error(cli):
    cli(*RUN, "run.db")
    whole, draw, codes = Path("run.db").read_bytes(), random.Random(0), Counter()
    written = [at for at, byte in enumerate(whole) if byte and at > 100]
    for _ in range(60):
        spoilt = bytearray(whole)
        for at in draw.sample(written, 3):
            spoilt[at] = draw.choice(b"\x00\x01\xff09az{")
        Path("spoilt.db").write_bytes(spoilt)
        codes[cli("report", "spoilt.db").exit_code] += 1
    assert set(codes) == {0, 2}


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        ("file://server/share/a%20b.db", "file:////server/share/a%20b.db"),
        ("file:///C:/runs/a.db", "file:///C:/runs/a.db"),
    ],
)
def test_sqlite_is_given_no_host_in_a_uri(path, uri):
    assert file_uri(path) == uri


@pytest.mark.parametrize("delay", [0, 1.5])
def test_workers_do_not_outlive_a_main_process_that_is_killed(delay):
    script = f"""
import os, time
from functools import partial
from hanmask.harness.workers import Engine
pool = Engine(workers=2).pool(partial(partial, time.sleep))
pool.submit(60)
time.sleep({delay})
os.kill(os.getpid(), 9)
"""
    # The workers inherit the pipe, so it ends only when they all have.
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=40)
    assert ended.returncode == -9
