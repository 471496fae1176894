"""Only the miner holds the history, so the other instances put their questions to it through Redis."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

import msgspec
from pydantic import ValidationError

from stream_miner.service.context import Context
from stream_miner.service.leadership import LeaderTerm
from stream_miner.service.tasks import RETRIABLE_ERRORS, explain
from stream_miner.store.keyspace import random_word
from stream_miner.store.mailbox import Mailbox
from stream_miner.store.records import LostError, StaleError
from stream_miner.web.desk import Desk, Lane, Question, Reply, Versioned, out_of_time
from stream_miner.web.questions import HANDLERS

_NO_MINER_SECONDS = 2.0  # A standby takes a free lease well within this.

log = logging.getLogger(__name__)


class _Request(msgspec.Struct, frozen=True):
    reply_to: str
    question: Question


class QuestionRelay:
    def __init__(self, context: Context, leading: Callable[[], LeaderTerm | None]) -> None:
        """`leading` gives this instance's term, while it holds the lease."""
        self._context, self._leading, self._limits = context, leading, context.settings.questions
        self._desk = Desk(self._limits, HANDLERS, self._history, (*RETRIABLE_ERRORS, LostError, StaleError))
        self._forwarding = Lane(self._limits.max_waiting, self._limits.max_waiting)
        self._requests = Mailbox(context.store.keys, "questions")

    def submit(self, question: Question) -> Future[Reply]:
        if self._leading():
            reply = self._desk.submit(question)
        else:
            deadline = time.monotonic() + self._limits.max_seconds
            reply = self._forwarding.submit(partial(self._forward, question, deadline))
        reply.add_done_callback(partial(self._record, question.path, time.monotonic()))
        return reply

    def serve(self) -> bool:
        """A task: take the next question of another instance, if this one mines."""
        if not self._leading():
            return False
        if message := self._requests.take():
            try:
                request = msgspec.msgpack.decode(message, type=_Request)
                reply = self._desk.submit(request.question)
            except (msgspec.DecodeError, KeyError, ValidationError):
                log.warning("A question cannot be read. Does another instance run a newer version?")
            else:
                reply.add_done_callback(partial(self._send, request.reply_to))
        return True

    def _history(self) -> Versioned | None:
        return term.miner.journal.asked.current if (term := self._leading()) else None

    def _forward(self, question: Question, deadline: float) -> Reply:
        request = _Request(random_word(), question)
        message, replies = msgspec.msgpack.encode(request), self._replies(request.reply_to)
        asked, miner_seen, reply = None, time.monotonic(), None
        try:
            while not reply:
                now, state = time.monotonic(), self._context.store.state()
                if state and state.miner:
                    miner_seen = now
                if now > min(deadline, miner_seen + _NO_MINER_SECONDS):
                    if self._requests.withdraw(message) or now > miner_seen:
                        return Reply.refusal(503, "No miner is at work, and only a miner holds the history.")
                    return out_of_time(self._limits)
                if state and state.miner not in (
                    None,
                    asked,
                ):  # One that died may have taken the question along.
                    if asked:
                        self._requests.withdraw(message)
                    self._requests.put(message)
                    asked = state.miner
                reply = replies.take()
        except RETRIABLE_ERRORS as error:
            return Reply.refusal(503, explain(error, self._context.settings))
        return msgspec.msgpack.decode(reply, type=Reply)

    def _send(self, reply_to: str, reply: Future[Reply]) -> None:
        with suppress(*RETRIABLE_ERRORS):  # Whoever asked meets the outage too, or runs out of time.
            self._replies(reply_to).put(msgspec.msgpack.encode(reply.result()))

    def _replies(self, name: str) -> Mailbox:
        return Mailbox(self._context.store.keys, f"reply:{name}")

    def _record(self, path: str, started: float, reply: Future[Reply]) -> None:
        status = 504 if reply.cancelled() else reply.result().status
        self._context.metrics.question_seconds.labels(path, status).observe(time.monotonic() - started)
