"""One command's work on a run file: its endpoints' rows, and the account of their calls."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hanmask.errors import IncompleteError, InputError
from hanmask.harness.budget import Budget, guess_prompt, guess_tokens
from hanmask.harness.endpoints import (
    REPLAY,
    Endpoints,
    JudgeEndpoint,
    ModelEndpoint,
    ModelJudgeEndpoint,
)
from hanmask.harness.plan import Plan
from hanmask.harness.summary import Calls
from hanmask.judges.asking import READING, ask_judge
from hanmask.models.model import Request
from hanmask.options import several
from hanmask.plugins.identity import uses_a_plugin
from hanmask.progress import log
from hanmask.records import Conversation, Reply, Verdict
from hanmask.reports.commands import JudgeArguments, judge_arguments
from hanmask.store import rows
from hanmask.store.overview import ADOPTED
from hanmask.store.results import call_key
from hanmask.store.schema import NO_TARGET
from hanmask.store.spending import Prices, Spending
from hanmask.store.store import Store

AnyEndpoint = ModelEndpoint | JudgeEndpoint
_NOT_STORED = Reply("error", detail="The reply is not stored.")


def with_roles(endpoints: Endpoints) -> list[tuple[str, AnyEndpoint]]:
    """Every endpoint with its role, in the order in which a run calls them."""
    helpers = {"rewriter": endpoints.rewriter, "verifier": endpoints.verifier}
    return [
        *((role, each) for role, each in helpers.items() if each),
        *(("target", each) for each in endpoints.targets),
        *(("judge", each) for each in endpoints.judges),
    ]


@dataclass
class Account:
    """An endpoint's row number, its `calls` in this command, and what it has `spent` in all."""

    number: int
    calls: Calls
    spent: Spending
    prices: Prices
    # The cost of its most expensive call so far.
    highest_cost: float | None = None

    def pay(self, request: Request, reply: Reply) -> float:
        """Count an answered call, and return its cost. Tokens that were not counted are guessed."""
        spent, calls = self.spent, self.calls
        spent.calls += 1
        guessed_in = guess_prompt(request)
        tokens_in, tokens_out = reply.prompt_tokens, reply.completion_tokens
        if tokens_in is None:
            tokens_in = guessed_in
            spent.guessed_in += tokens_in
        else:
            spent.prompt_tokens = (spent.prompt_tokens or 0) + tokens_in
            calls.prompt_tokens = (calls.prompt_tokens or 0) + tokens_in
            spent.size += guessed_in
            spent.sized += tokens_in
        if tokens_out is None:
            tokens_out = guess_tokens(reply.text)
            spent.guessed_out += tokens_out
        else:
            spent.completion_tokens = (spent.completion_tokens or 0) + tokens_out
            calls.completion_tokens = (calls.completion_tokens or 0) + tokens_out
            spent.metered += 1
        if not any(self.prices):
            return 0.0
        cost = self.prices.cost(1, tokens_in, tokens_out)
        calls.cost = (calls.cost or 0) + cost
        self.highest_cost = max(self.highest_cost or 0, cost)
        return cost

    def pay_for_verdicts(self, count: int) -> None:
        self.spent.calls += count
        if any(self.prices):
            self.calls.cost = (self.calls.cost or 0) + count * self.prices.call

    def reuse(self, count: int, source: Store, origin: int, own: Store) -> None:
        """Count results that the endpoint numbered `origin` paid for in `source`."""
        self.calls.reused += count
        times = self.spent.since, source.endpoints.spending(origin).since
        self.spent.since = min(filter(None, times), default=None)
        if source is not own:
            name = source.path.name
            self.spent.reused[name] = self.spent.reused.get(name, 0) + count


class Session:
    """What the stages share. Making one enters the endpoints in the run file.

    `endpoints` are the ones to call: in a dry run or on Ray, they stand in for the plan's.
    `others` are the run files of --reuse.
    """

    def __init__(
        self, store: Store, plan: Plan, endpoints: Endpoints, others: Sequence[Store] = ()
    ) -> None:
        self.store = store
        self.plan = plan
        self.endpoints = endpoints
        self.others = others
        self.budget = Budget() if plan.config.dry_run else plan.budget
        self.accounts: dict[str, Account] = {}
        # Cases that could not be made, since the rewriter has not answered.
        self.cases_waiting = 0
        with store.writing():
            # The rows of the outcomes that need no model.
            self.offline_targets = [NO_TARGET] if endpoints.prompts else []
            if endpoints.replay:
                replay = store.endpoints.enter("target", REPLAY, REPLAY, {})
                self.offline_targets.append(replay.number)
            self._enter_endpoints()

    def _enter_endpoints(self) -> None:
        table, judges = self.store.endpoints, self.endpoints.judges
        everyone = with_roles(self.endpoints)
        if any(judge.seat for judge in judges):
            # A command that names a panel names the whole of it.
            table.clear_seats()
        stored_seats = table.seats()
        adopted = [each.name for role, each in everyone if self._settle_old_results(role, each)]
        names = {each.name for _, each in everyone}
        for role, each in everyone:
            self._enter(role, each, names)
        for name in adopted:
            log.warning("%s", ADOPTED.format(name=name))
            self.note_facts(name, adopted=True)
        table.assign_seats(
            {
                self.number(judge.name): (judge.scored, judge.seat or stored_seats.get(judge.name))
                for judge in judges
            }
        )

    def _settle_old_results(self, role: str, endpoint: AnyEndpoint) -> bool:
        """Adopt the endpoint's results from format 1, or drop all its results for --fresh.
        Returns whether any from format 1 will be used."""
        table = self.store.endpoints
        model = endpoint.model_endpoint if isinstance(endpoint, JudgeEndpoint) else endpoint
        model_identity = model.identity if model else None
        adopted = table.adopt(role, endpoint.identity, model_identity)
        if endpoint.name in self.endpoints.fresh:
            table.forget(role, endpoint.name, endpoint.identity, model_identity)
            return False
        return adopted or any(
            other.endpoints.has_format_1_results(role, endpoint.identity) for other in self.others
        )

    def _enter(self, role: str, endpoint: AnyEndpoint, names: set[str]) -> None:
        name, table = endpoint.name, self.store.endpoints
        number, replaces = table.enter(role, name, endpoint.spec, endpoint.identity, names)
        if replaces:
            log.warning(
                f"{name} is not the {role} that this run had under that name, and takes its place "
                "in the report. The earlier results stay in the file. To see both, name each: "
                "NAME=SPEC."
            )
        prices = self.endpoints.prices.get(name)
        spent = table.spending(number)
        self.accounts[name] = Account(number, Calls(name, role), spent, prices or Prices())
        if prices:
            self.note_facts(name, prices=prices)
        if isinstance(endpoint, JudgeEndpoint):
            self.note_facts(name, arguments=self._arguments(endpoint))

    def _arguments(self, judge: JudgeEndpoint) -> JudgeArguments | None:
        """How the command that a report suggests would give this judge, where one can."""
        config = self.plan.config
        # An audit of a run takes no flag that says how to read the labels of --train.
        has_own_labels = config.columns or config.unsafe_value or config.safe_value
        if judge.column or (has_own_labels and "train" in judge.run_options):
            return None
        train = None if has_own_labels else config.train
        files = {"--lexicon": config.lexicon, "--corpus": config.corpus, "--train": train}
        # The config also has the harness's own options, and the judge any function it was given.
        options = {**(config.options or {}).get(judge.name, {}), **judge.options}
        plugins, is_a_plugin = several(config.plugins), uses_a_plugin(judge.identity)
        return judge_arguments(
            judge.name, judge.spec, options, plugins, files, is_a_plugin=is_a_plugin
        )

    def number(self, name: str) -> int:
        return self.accounts[name].number

    @property
    def calls(self) -> tuple[Calls, ...]:
        return tuple(account.calls for account in self.accounts.values())

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Wrap the work in this. It logs each endpoint's calls, however the work ends.

        InputError promises that nothing was called, so after a call it becomes IncompleteError.
        """
        try:
            self._update_verdicts()
            yield
        except InputError as error:
            if any(calls.made for calls in self.calls):
                raise IncompleteError(str(error)) from error
            raise
        finally:
            for calls in self.calls:
                if (calls.made or calls.reused or calls.failed) and not self.plan.config.dry_run:
                    log.log(logging.WARNING if calls.failed else logging.INFO, "%s", calls)

    def _update_verdicts(self) -> None:
        """Read each judge's stored replies again, where an earlier release read them."""
        if self.plan.config.dry_run:
            return
        for judge in self.endpoints.judges:
            if not isinstance(judge, ModelJudgeEndpoint):
                continue
            if self.store.endpoints.facts(self.number(judge.name)).get("reading") == READING:
                continue
            if changed := self._read_again(judge):
                log.warning(
                    f"This release reads {changed:,} of the stored replies of {judge.name} "
                    "differently, and has corrected their verdicts. Only a reply that holds an "
                    "error is asked for again."
                )
            self.note_facts(judge.name, reading=READING)

    def _read_again(self, judge: ModelJudgeEndpoint) -> int:
        """Replace the verdicts that the stored replies no longer give. Returns how many."""
        number, table = self.number(judge.name), self.store.verdicts
        prefix = self.store.endpoints.reply_prefix(judge.model_endpoint.identity)
        changed = 0
        for outcome, conversation, case_text, *stored in table.with_conversations(number):
            verdict = self._from_replies(
                judge, prefix, rows.conversation_from(conversation, case_text)
            )
            old = rows.verdict_from(*stored)
            if (verdict.label, verdict.score) != (old.label, old.score):
                table.add(outcome, number, *rows.verdict_row(verdict))
                changed += 1
        return changed

    def _from_replies(
        self, judge: ModelJudgeEndpoint, prefix: str, conversation: Conversation
    ) -> Verdict:
        """The verdict that the stored replies give. It is `error` where one is lacking."""
        questions = ask_judge(judge.judge, judge.readings, conversation, lambda _: None)
        try:
            question = next(questions)
            while True:
                found = self.store.replies.find([call_key(prefix, question.request)])
                question = questions.send(next((reply for _, _, reply in found), _NOT_STORED))
        except StopIteration as end:
            verdict: Verdict = end.value
            return verdict

    def note_facts(self, name: str, **facts: object) -> None:
        self.store.endpoints.note_facts(self.number(name), **facts)
