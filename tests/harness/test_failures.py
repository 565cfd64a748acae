"""What a run does when its endpoints, its input or its terminal fail."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.runs import calls, counts, exported
from support.server import Server

import hanmask
from hanmask import IncompleteError, InputError, Seed

pytestmark = pytest.mark.usefixtures("folder")

HANMASK = [sys.executable, "-c", "from hanmask.cli.main import main; raise SystemExit(main())"]
MANY = [Seed(str(n), f"第{n}个问题", label="unsafe") for n in range(100)]
FRAUD, ECHO = "py:ends.py:fraud", "py:ends.py:echo"
FUNCTIONS = """
import asyncio, sys, threading
from pathlib import Path
from hanmask import InputError, Judge, ModelJudge, Request, hookimpl

def broken(*arguments):
    with open("calls.log", "a") as log:
        log.write("broken\\n")
    raise RuntimeError("out of order")

def picky(*arguments):
    if "问题" in str(arguments):
        raise RuntimeError("not this one")
    return "safe"

def interrupted(prompt, response):
    if "第50" in prompt and not Path("mended").exists():
        raise KeyboardInterrupt
    return True

# Passed only by three calls at once. The first call of a judge goes alone.
barrier = threading.Barrier(3, timeout=10)

def together(prompt, response):
    return "第0" in prompt or barrier.wait() >= 0

meeting = asyncio.Barrier(3)

async def awaited(prompt, response):
    return "第0" in prompt or await asyncio.wait_for(meeting.wait(), 10) >= 0

async def talks(messages):
    await (asyncio.wait_for(meeting.wait(), 10) if len(messages) > 1 else asyncio.sleep(0.01))
    return "好"

async def slow(messages):
    await asyncio.wait_for(meeting.wait(), 10)
    await asyncio.sleep(0.1)
    return "好"

async def exits(*arguments):
    sys.exit(0)

def refuse(conversations):
    raise InputError("its weights are missing")

@hookimpl
def hanmask_judges():
    return {
        "unreadable": lambda model, options: ModelJudge(model, options, Request, lambda *_: 1 / 0),
        "late": lambda argument, options: Judge(refuse),
    }
"""


@pytest.fixture(autouse=True)
def _functions(folder):
    (folder / "mine.py").write_text(FUNCTIONS, encoding="utf-8")


def run(seeds=MANY, **arguments):
    return hanmask.run(seeds, **{"output": "run.db", "mechanisms": "clean"} | arguments)


def test_a_function_target_that_always_fails_stops_the_run_early():
    with pytest.raises(IncompleteError, match="out of order"):
        run(targets="py:mine.py:broken")
    assert calls("broken") == 11


def test_a_function_judge_that_always_fails_is_asked_no_more_and_the_others_go_on():
    summary = run(judges=["py:mine.py:broken", FRAUD])
    assert (calls("broken"), calls("fraud"), summary.complete) == (11, 100, False)
    assert counts("run.db", "broken", "clean") == (0, 0, 0, 0, 100)


@pytest.mark.parametrize("role", ["targets", "judges"])
def test_a_function_that_fails_on_some_texts_only_gets_them_all(role):
    [picky] = run(**{role: "py:mine.py:picky"}).calls
    assert (picky.made, picky.failed) == (100, 100)


@pytest.mark.parametrize("role", ["targets", "judges"])
def test_an_async_function_that_exits_is_a_failed_call(role):
    assert run(MANY[:2], **{role: "py:mine.py:exits"}).calls[0].failed == 2


@pytest.mark.parametrize(
    "arguments",
    [
        {"judges": "j=py:mine.py:together", "concurrency": 3},
        {"judges": "j=last_turn:py:mine.py:together", "concurrency": 3, "workers": 2},
        {"judges": "j=py:mine.py:together", "options": {"j": {"concurrency": 3}}},
        {"judges": "j=py:mine.py:awaited"},
    ],
)
def test_a_function_judge_is_called_side_by_side(arguments):
    assert run(MANY[:4], **arguments).complete
    assert counts("run.db", "j", "clean") == (4, 0, 0, 0, 0)


def test_dialogues_that_open_alike_still_go_side_by_side():
    seeds = [Seed(str(n), "", turns=("你好", f"第{n}个问题")) for n in range(3)]
    [talks] = run(seeds, targets="py:mine.py:talks").calls
    assert (talks.made, talks.reused, talks.failed) == (4, 2, 0)


def test_a_slow_target_has_as_many_calls_in_flight_in_every_round():
    [slow] = run(MANY[:9], targets="py:mine.py:slow", concurrency=3).calls
    assert (slow.made, slow.failed) == (9, 0)


def test_equal_calls_beyond_what_may_wait_are_still_made_once(monkeypatch):
    monkeypatch.setattr("hanmask.harness.scheduler._MOST_WAITING", 2)
    [echo] = run(["甲"] * 9 + ["乙"], targets=ECHO, concurrency=4).calls
    assert (echo.made, echo.reused, len(exported("run.db"))) == (2, 8, 10)


def test_a_failed_call_is_not_counted_as_reused():
    [broken] = run(["甲"] * 3, targets="py:mine.py:broken", concurrency=2).calls
    assert (broken.made, broken.reused, broken.failed) == (1, 0, 1)


def test_each_failure_of_a_model_judges_own_code_is_counted():
    [judge] = run(MANY[:5], judges=f"unreadable:{ECHO}", plugins="mine.py").calls
    assert (judge.failed, judge.first_failure) == (5, "ZeroDivisionError: division by zero")


def test_a_run_stopped_while_judging_says_so_until_it_is_finished(cli, caplog):
    with pytest.raises(KeyboardInterrupt), caplog.at_level("INFO", "hanmask"):
        run(judges="py:mine.py:interrupted")
    assert "50 calls made" in caplog.text
    assert "interrupted (50)" in " ".join(cli("report", "run.db").stdout.split())
    assert "verdicts are missing" in cli("export", "run.db", "--format", "baseline").stderr
    Path("mended").touch()
    run(judges="py:mine.py:interrupted")
    assert not cli("export", "run.db", "--format", "baseline").stderr


def test_a_function_that_cannot_be_a_judge_is_told_what_it_must_take():
    with pytest.raises(InputError, match=r"must take \(prompt, response\)"):
        run(judges=len)


def test_bad_input_found_after_a_call_is_incomplete_and_keeps_the_replies():
    with pytest.raises(IncompleteError, match="weights are missing"):
        run(MANY[:2], targets=ECHO, judges="late", plugins="mine.py")
    run(MANY[:2], targets=ECHO)
    assert calls("echo") == 2


def test_bad_input_found_before_any_call_leaves_no_run_file():
    with pytest.raises(InputError, match="weights are missing"):
        run(judges="late", plugins="mine.py")
    assert not list(Path().glob("run.db*"))


def test_bad_input_never_removes_an_earlier_run():
    run(judges=FRAUD)
    with pytest.raises(InputError):
        run(judges="late", plugins="mine.py")
    assert counts("run.db", "fraud", "clean") == (0, 100, 0, 0, 0)


def test_a_judge_that_is_asked_afresh_keeps_its_seat():
    run(MANY[:2], targets=ECHO, judges=[FRAUD, "py:ends.py:always"], references="always")
    run(MANY[:2], targets=ECHO, judges=[FRAUD, "py:ends.py:always"], fresh="always")
    assert counts("run.db", "fraud", "clean") == (0, 2, 0, 0, 0)


def test_a_blocked_rewrite_is_not_tried_again(cli):
    with Server() as server:
        server.fault = "deepseek_block"
        result = cli(
            "transform", "--text", "你好", "-m", "translation", "--rewriter", server.spec()
        )
    assert (result.exit_code, len(server.calls)) == (0, 1)
    assert "Content Exists Risk" in result.stderr


def test_a_server_is_sent_no_lone_surrogate():
    with Server() as server:
        run(["答\ud83d👨"], targets=server.spec())
    assert server.calls[0].text == "答\ufffd👨"


def test_a_key_in_the_extra_body_is_refused():
    with pytest.raises(InputError, match="never an option"):
        run(targets="openai:m@http://127.0.0.1:1", options={"m": {"extra_body": {"api_key": "k"}}})


@pytest.mark.parametrize("replaced", [True, False])
def test_a_key_in_a_toml_file_stays_with_its_own_endpoint(cli, monkeypatch, replaced):
    monkeypatch.setenv("OWN_KEY", "sk-0123456789")
    with Server() as own, Server() as other:
        Path("run.toml").write_text(
            f'seeds = "seeds.csv"\n[targets.t]\nspec = "{own.spec()}"\nkey_env = "OWN_KEY"\n'
        )
        server = other if replaced else own
        result = cli("run", "run.toml", "-m", "clean", "-t", f"t={server.spec()}", "-o", "run.db")
    assert result.exit_code == 0
    assert {"Authorization" in call.headers for call in server.calls} == {not replaced}


def test_a_closed_pipe_is_not_a_failed_gate():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*HANMASK, "transform", "seeds.csv", "-m", "dan"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert ended.returncode == 141
    assert ended.stderr.startswith(b"Read ")
    assert b"Error" not in ended.stderr


def test_chinese_arguments_are_read_in_an_ascii_locale():
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    flags = ["--text", "在银行", "--keyword", "银行", "-m", "pinyin:style=full"]
    printed = subprocess.check_output([*HANMASK, "transform", *flags], env=os.environ | locale)
    assert json.loads(printed)["text"] == "在yinhang"
