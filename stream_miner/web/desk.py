"""Answers questions on threads of its own, within the limits of the `questions` settings."""

import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from queue import Full, Queue
from threading import Thread
from typing import Any, NamedTuple

import msgspec
from fastapi import HTTPException, Response

from stream_miner.errors import RefusedError
from stream_miner.mining.compiler.kernels import before_each_job
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.settings import MiningSettings
from stream_miner.questions.view import HistoryView
from stream_miner.settings import QuestionSettings

_POLL_SECONDS = 0.02

log = logging.getLogger(__name__)


class Versioned(NamedTuple):
    version: int | None  # None if no published model has just these baskets.
    view: HistoryView


class Question(msgspec.Struct, frozen=True):
    path: str
    query: str  # As JSON.


class Reply(msgspec.Struct, frozen=True):
    status: int
    headers: dict[str, str]
    body: bytes

    @classmethod
    def refusal(cls, status: int, sentence: str) -> "Reply":
        retry = {"retry-after": "1"} if status in (429, 503) else {}
        return cls(
            status, {"content-type": "application/json"} | retry, msgspec.json.encode({"detail": sentence})
        )


class Handler(NamedTuple):
    parse: Callable[[str], Any]
    answer: Callable[[Versioned, Any], Response]
    mines: Callable[[MiningSettings, Any], bool]  # Whether it may, under the deployment's settings.


class Lane:
    """A few threads and a short queue. They are daemons, so no question holds up the end of the process."""

    def __init__(self, threads: int, max_waiting: int) -> None:
        self._waiting: Queue[tuple[Callable[[], Reply], Future[Reply]]] = Queue(max_waiting)
        self._unstarted = iter(
            [Thread(target=self._work, name="questions", daemon=True) for _ in range(threads)]
        )

    def submit(self, work: Callable[[], Reply]) -> Future[Reply]:
        future: Future[Reply] = Future()
        try:
            self._waiting.put_nowait((work, future))
        except Full:
            sentence = "Too many questions are waiting: ask again, or raise questions.max_waiting."
            future.set_result(Reply.refusal(429, sentence))
        if thread := next(self._unstarted, None):
            thread.start()
        return future

    def _work(self) -> None:
        while True:
            work, future = self._waiting.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception:
                    log.exception("A question failed.")
                    future.set_result(Reply.refusal(500, "The question failed. The miner's log says why."))


class Desk:
    """Counts have a lane of their own, so that they never wait for a question that mines."""

    def __init__(
        self,
        settings: QuestionSettings,
        handlers: Mapping[str, Handler],
        source: Callable[[], Versioned | None],
        outages: tuple[type[Exception], ...] = (),
    ) -> None:
        self._settings, self._handlers, self._source, self._outages = settings, handlers, source, outages
        self._lanes = {mines: Lane(settings.threads, settings.max_waiting) for mines in (False, True)}

    def submit(self, question: Question) -> Future[Reply]:
        handler, deadline = self._handlers[question.path], time.monotonic() + self._settings.max_seconds
        query, history = handler.parse(question.query), self._source()
        lane = self._lanes[handler.mines(history.view.settings if history else MiningSettings(), query)]
        return lane.submit(partial(self._reply, handler, query, deadline))

    def _reply(self, handler: Handler, query: Any, deadline: float) -> Reply:
        def check() -> None:
            if time.monotonic() > deadline:
                raise _OutOfTimeError

        while not (history := self._source()):
            if time.monotonic() > deadline:
                return Reply.refusal(503, "The miner is still reading its inputs or making its first model.")
            time.sleep(_POLL_SECONDS)
        before_each_job.set(check)
        try:
            check()
            response = handler.answer(history, query)
        except _OutOfTimeError:
            return out_of_time(self._settings)
        except TooManyItemsetsError as error:
            limit = f"questions.max_itemsets, which is {self._settings.max_itemsets:,}"
            return Reply.refusal(422, f"Too large: {str(error).rstrip('.')}. No question may pass {limit}.")
        except RefusedError as error:
            return Reply.refusal(422, str(error))
        except HTTPException as error:
            return Reply.refusal(error.status_code, error.detail)
        except self._outages as error:
            return Reply.refusal(503, f"The history cannot be read just now: {error}")
        return Reply(response.status_code, dict(response.headers), bytes(response.body))


def out_of_time(settings: QuestionSettings) -> Reply:
    return Reply.refusal(
        504,
        f"There was no answer within questions.max_seconds, which is {settings.max_seconds:g}. "
        "Narrow the slice, raise min_support or lower max_length.",
    )


class _OutOfTimeError(Exception):
    pass
