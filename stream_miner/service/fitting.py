"""Makes the whole model of the longest `max_length` that fits `max_itemsets` and `publish.max_rules`."""

import logging
from collections.abc import Callable

from stream_miner.mining.engine import Engine
from stream_miner.mining.exact.search import NO_LENGTH_LIMIT
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.model import Model
from stream_miner.service.context import Clock, Timer

# Trying the configured length again means mining twice from scratch, so it gets a tenth of the time at most.
_PAUSE_PER_SECOND_OF_TRYING = 10
_PAIRS = 2

log = logging.getLogger(__name__)


class LengthFitter:
    def __init__(self, engine: Engine, max_rules: int, clock: Clock) -> None:
        self.shortened: str | None = None  # Why the last model is shorter than configured, if it is.
        self._engine, self._max_rules, self._clock = engine, max_rules, clock
        self._configured = engine.mining.max_length
        self._next_try = Timer(clock)
        self._owes_try = False  # Whether the baskets have changed since the configured length was tried.

    @property
    def may_lengthen(self) -> bool:
        return self._owes_try and self._next_try.due

    def estimate(self) -> Model:
        try:
            return self._within_limit(self._engine.estimate)
        except TooManyItemsetsError:
            return self.update()

    def update(self) -> Model:
        """The exact model. Raises TooManyItemsetsError if not even pairs fit."""
        started = self._clock.monotonic()
        length = self._configured if self._next_try.due else self._engine.mining.max_length
        self._owes_try = length != self._configured
        try:
            model = self._update_at(length)
        except TooManyItemsetsError as error:
            cause = str(error)  # The error itself would keep the failed search's arrays in memory.
        else:
            if not self._owes_try and self.shortened:
                self.shortened = None
                log.info("The model fits again at the configured mining.max_length.")
            return model
        try:
            return self._shorten(length or NO_LENGTH_LIMIT, cause)
        finally:
            self._next_try.restart(_PAUSE_PER_SECOND_OF_TRYING * (self._clock.monotonic() - started))

    def _shorten(self, too_long: int, cause: str) -> Model:
        """Bisects between the length that failed and single nodes, which make no rules."""
        fits, model = _PAIRS - 1, None
        while too_long - fits > 1:
            length = (fits + too_long + 1) // 2
            try:
                fits, model = length, self._update_at(length)
            except TooManyItemsetsError as error:
                too_long, cause = length, str(error)
        if model is None:
            self.shortened = None
            raise TooManyItemsetsError(cause)
        if self._engine.mining.max_length != fits:  # The next update builds on the engine's state.
            model = self._update_at(fits)
        sentence = f"The rules have at most {fits} nodes for now, as with {too_long} {cause.rstrip('.')}."
        if sentence != self.shortened:
            log.warning(sentence)
        self.shortened = sentence
        return model

    def _update_at(self, max_length: int) -> Model:
        self._engine.set_max_length(max_length)
        return self._within_limit(self._engine.update)

    def _within_limit(self, make: Callable[[], Model]) -> Model:
        model = make()
        with self._engine.suggesting_basket_size():
            if len(model.splits) > self._max_rules:
                raise TooManyItemsetsError(
                    f"there are more than {self._max_rules:,} rules, the limit set by publish.max_rules: "
                    "raise min_support or min_confidence, or raise publish.max_rules"
                )
        return model
