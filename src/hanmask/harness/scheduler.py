"""Calling models: as many calls in flight as each takes, and none paid for twice."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Iterable, Sequence
from concurrent.futures import Future
from itertools import cycle, islice, zip_longest
from typing import Any

from hanmask.errors import HanmaskError, IncompleteError, describe
from hanmask.harness.budget import BudgetSpent, guess_prompt
from hanmask.harness.endpoints import ModelEndpoint
from hanmask.harness.session import Session
from hanmask.judges.asking import Question
from hanmask.models.billing import Bill, current_bill
from hanmask.models.failures import ServerError
from hanmask.models.model import Request
from hanmask.records import Reply
from hanmask.store.results import call_key

# Yields each request that it needs, is sent the reply, and stores its own result.
Job = Generator[Request | Question, Reply, None]

# How many jobs are advanced before the event loop gets a turn
_MOST_STEPS = 256
# How far ahead calls are prepared
_SECONDS_AHEAD = 0.02
# How many jobs may wait for another job's equal call
_MOST_WAITING = 10_000
_GRACE_SECONDS = 15
_BUDGET_POLL_SECONDS = 0.01
_NO_REPLY = Reply("error")


class Caller:
    """Drives jobs against one model, and counts the calls in the endpoint's account.

    A request is sent only where no run file holds its reply and no equal one is in flight.
    """

    def __init__(self, session: Session, endpoint: ModelEndpoint, jobs: Iterable[Job]) -> None:
        self.model = endpoint.model
        self._name = endpoint.name
        self._store = session.store
        self._budget = session.budget
        self._account = session.accounts[endpoint.name]
        self._key_prefix = session.store.endpoints.reply_prefix(endpoint.identity)
        reused_stores = () if endpoint.name in session.endpoints.fresh else session.others
        self._reused_stores = [
            (store, store.endpoints.reply_prefix(endpoint.identity)) for store in reused_stores
        ]
        self._new_jobs = iter(jobs)
        self._answered: deque[tuple[Job, Reply]] = deque()
        # The jobs that wait for each call. A call is in flight from when it is ready to be sent.
        self._in_flight: dict[bytes, list[Job]] = {}
        self._ready: deque[tuple[bytes, Request]] = deque()
        self._duplicates = 0
        self._seconds_of_last_call = 0.0
        self._work_available = asyncio.Event()

    async def work(self, stop: asyncio.Event) -> None:
        """Send one batch after another until no job is left. `model.concurrency` of these run."""
        send = self._send_within_budget if self._budget.limited else self._send
        try:
            while True:
                if len(self._ready) < self.model.batch_size:
                    await self._prepare_batch()
                batch = self._take_batch()
                if stop.is_set() or not self._in_flight:
                    return
                if batch:
                    await send(batch)
                else:
                    # One reply can set many dialogues going again, so an idle worker stays.
                    self._work_available.clear()
                    await self._work_available.wait()
        except Exception:
            stop.set()
            raise
        finally:
            self._work_available.set()

    def stored(self, request: Request) -> Reply | None:
        """The reply to this request in the run file, if there is one."""
        found = self._store.replies.find([call_key(self._key_prefix, request)])
        return next((reply for _, _, reply in found), None)

    async def _prepare_batch(self) -> None:
        """Advance jobs until a whole batch is ready, or no job can go on."""
        while self._advance_jobs() and len(self._ready) < self.model.batch_size:
            # A long stretch of stored replies must not hold up the calls in flight.
            await asyncio.sleep(0)
            if len(self._ready) >= self.model.batch_size:
                return

    def _take_batch(self) -> dict[bytes, Request]:
        batch: dict[bytes, Request] = {}
        while self._ready and len(batch) < self.model.batch_size:
            key, request = self._ready.popleft()
            batch[key] = request
        if self._ready:
            self._work_available.set()
        return batch

    def _advance_jobs(self) -> bool:
        """Take some jobs to their next request. Returns False if no job could go on.

        Doing this for many jobs at a time, with one look in the run file, halves the time for each.
        """
        wanted: dict[bytes, Request] = {}
        checks: dict[bytes, Callable[[Reply], bool]] = {}
        most_wanted = self._batches_to_prepare() * self.model.batch_size
        steps = 0
        while steps < _MOST_STEPS and len(wanted) < most_wanted:
            reply: Any = None
            if self._answered:
                job, reply = self._answered.popleft()
            elif self._duplicates < _MOST_WAITING and (new_job := next(self._new_jobs, None)):
                job = new_job
            else:
                break
            steps += 1
            try:
                asked = job.send(reply)
            except StopIteration:
                continue
            request = asked.request if isinstance(asked, Question) else asked
            key = call_key(self._key_prefix, request)
            if key in self._in_flight:
                self._duplicates += 1
                self._in_flight[key].append(job)
            else:
                self._in_flight[key] = [job]
                wanted[key] = request
                if isinstance(asked, Question):
                    checks[key] = asked.accepts
        if wanted:
            self._use_stored_replies(wanted, checks)
            self._ready.extend(wanted.items())
        return steps > 0

    def _batches_to_prepare(self) -> int:
        """As many as the workers will soon send, and at most one for each.

        No reply is read while jobs are advanced. A slow model's replies come in waves, and to
        prepare a whole wave's calls at once would delay every one of them.
        """
        share = _SECONDS_AHEAD / max(self._seconds_of_last_call, _SECONDS_AHEAD)
        return math.ceil(self.model.concurrency * share)

    def _deliver(self, key: bytes, reply: Reply) -> int:
        """Give a reply to the jobs that wait for it. Returns how many they are."""
        jobs = self._in_flight.pop(key)
        for job in jobs:
            self._answered.append((job, reply))
        self._duplicates -= len(jobs) - 1
        if len(jobs) > 1 or not self._in_flight:
            self._work_available.set()
        return len(jobs)

    def _use_stored_replies(
        self, wanted: dict[bytes, Request], checks: dict[bytes, Callable[[Reply], bool]]
    ) -> None:
        """Deliver the replies that some run file holds, and drop them from `wanted`.

        A reply that fails the check for its call is left, so the call is made again.
        """
        store, account = self._store, self._account
        for key, origin, reply in store.replies.find(list(wanted)):
            if key in checks and not checks[key](reply):
                continue
            del wanted[key]
            account.reuse(self._deliver(key, reply), store, origin, store)
        for other, prefix in self._reused_stores:
            our_keys = {call_key(prefix, request): key for key, request in wanted.items()}
            for their_key, origin, reply in other.replies.find(our_keys):
                key = our_keys[their_key]
                if key in checks and not checks[key](reply):
                    continue
                del wanted[key]
                store.replies.add(key, self._key_prefix, account.number, reply)
                account.reuse(self._deliver(key, reply), other, origin, store)

    async def _send(self, batch: dict[bytes, Request], bill: Bill | None = None) -> list[float]:
        """Ask the model and store its replies. Returns the cost of each call that is billed."""
        bill = bill or Bill()
        requests = list(batch.values())
        started = time.perf_counter()
        try:
            replies = await self._ask(requests, bill)
        except HanmaskError:
            self._pay_for_unusable(requests, bill.answered, made=0)
            raise
        seconds = time.perf_counter() - started
        self._seconds_of_last_call = seconds
        costs = []
        for (key, request), reply in zip(batch.items(), replies, strict=True):
            self._account.spent.record_latency(reply.seconds or seconds)
            cost = self._record(key, request, reply)
            if reply.status != "error":
                costs.append(cost)
        if bill.answered > len(costs):
            unusable = bill.answered - len(costs)
            costs += self._pay_for_unusable(requests, unusable, made=len(batch) - len(costs))
        return costs

    async def _ask(self, requests: list[Request], bill: Bill) -> Sequence[Reply]:
        """The model's replies. Its client notes on the `bill` which requests were answered."""
        current_bill.set(bill)
        try:
            replies = await self.model.ask(requests)
        except HanmaskError as error:
            if isinstance(error, ServerError) and error.model == self._name:
                # Its message starts with the endpoint's name already.
                raise
            raise type(error)(f"{self._name}: {error}") from error
        except (Exception, SystemExit) as error:
            raise IncompleteError(f"{self._name} failed: {describe(error)}") from error
        if len(replies) != len(requests) or not all(isinstance(each, Reply) for each in replies):
            raise IncompleteError(f"{self._name} must give one Reply for each request.")
        return replies

    def _pay_for_unusable(self, requests: list[Request], count: int, *, made: int) -> list[float]:
        """Count answered requests that gave no reply to keep, and return their costs.

        `made` of them are counted as calls already.
        """
        self._account.calls.made += max(count - made, 0)
        return [self._account.pay(each, _NO_REPLY) for each in islice(cycle(requests), count)]

    def _record(self, key: bytes, request: Request, reply: Reply) -> float:
        """Deliver, count and store a reply. Returns its cost."""
        jobs = self._deliver(key, reply)
        account = self._account
        account.calls.made += 1
        if reply.status == "error":
            account.calls.fail(reply.detail)
            return 0.0
        account.calls.reused += jobs - 1
        self._store.replies.add(key, self._key_prefix, account.number, reply)
        return account.pay(request, reply)

    async def _send_within_budget(self, batch: dict[bytes, Request]) -> list[float]:
        """As `_send`, for as much of the batch as the budget allows. The rest waits its turn."""
        while not (estimates := self._reserve(list(batch.values()))):
            if not self._budget.in_flight:
                raise BudgetSpent
            await asyncio.sleep(_BUDGET_POLL_SECONDS)
        calls = list(batch.items())
        self._ready.extend(calls[len(estimates) :])

        def reserve_another() -> bool:
            estimate = max(estimates)
            fits = self._budget.start(estimate)
            if fits:
                estimates.append(estimate)
            return fits

        costs: list[float] = []
        try:
            bill = Bill(allowed=len(estimates), reserve=reserve_another)
            costs = await self._send(dict(calls[: len(estimates)]), bill)
        finally:
            for estimate, cost in zip_longest(estimates, costs, fillvalue=0.0):
                self._budget.record(estimate, cost)
        return costs

    def _reserve(self, requests: list[Request]) -> list[float]:
        """Reserve the budget for as many of the requests as fit. Returns the estimate for each.

        A call is taken to cost as much as the most expensive one so far.
        """
        budget, account = self._budget, self._account
        prices = account.prices
        if account.highest_cost is None and (prices.tokens_in or prices.tokens_out):
            # No cost is known yet, so the first call goes alone.
            if budget.in_flight:
                return []
            requests = requests[:1]
        estimates = []
        for request in requests:
            estimate = max(account.highest_cost or 0, prices.cost(1, guess_prompt(request), 0))
            if not budget.start(estimate):
                break
            estimates.append(estimate)
        return estimates


def run_callers(callers: Sequence[Caller], *, keep_loaded: bool = False) -> None:
    """Run all the callers' jobs to their end. With `keep_loaded`, local models stay in memory.

    Servers are called side by side, and local models one after another, to share a GPU.
    """

    async def finish(group: Sequence[Caller], *, close: bool) -> None:
        try:
            await _drive(group)
        finally:
            if close:
                for caller in group:
                    await caller.model.close()

    async def finish_all() -> None:
        if remote := [caller for caller in callers if not caller.model.local]:
            await finish(remote, close=True)
        for caller in callers:
            if caller.model.local:
                await finish([caller], close=not keep_loaded)

    if callers:
        wait_for(finish_all())


async def _drive(callers: Sequence[Caller]) -> None:
    """Run the callers side by side.

    After a failure no call is started. Those in flight are paid for, so they get time to end.
    """
    stop = asyncio.Event()
    tasks = [
        asyncio.create_task(caller.work(stop))
        for caller in callers
        for _ in range(caller.model.concurrency)
    ]
    try:
        done, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        stop.set()
        if running:
            await asyncio.wait(running, timeout=_GRACE_SECONDS)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def wait_for(work: Coroutine[Any, Any, None]) -> None:
    """Run a coroutine to its end, also where an event loop is running, as in a notebook."""
    if not _in_event_loop():
        asyncio.run(work)
        return
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    ended = Future[None]()

    def run_loop() -> None:
        try:
            loop.run_until_complete(asyncio.wait([task]))
        finally:
            ended.set_result(None)

    threading.Thread(target=run_loop, name="hanmask-calls", daemon=True).start()
    try:
        ended.result()
    except KeyboardInterrupt:
        loop.call_soon_threadsafe(task.cancel)
        ended.result()
        raise
    finally:
        if ended.done():
            loop.close()
    task.result()
