"""The questions as methods of `Miner`."""

import warnings
from collections.abc import Mapping
from typing import Any

from stream_miner.errors import InputError
from stream_miner.mining.engine import Engine
from stream_miner.mining.model import Model
from stream_miner.mining.suggestions.recommender import Rank
from stream_miner.questions.comparison import Comparison
from stream_miner.questions.evaluation import Evaluation, evaluate
from stream_miner.questions.explanation import Explanation, unknown_sentence
from stream_miner.questions.periods import Moment, time_zone
from stream_miner.questions.series import Point
from stream_miner.questions.slices import Slice, Where
from stream_miner.questions.view import HistoryView, Ids, node_ids


class AnswersQuestions:
    """Answers are exact, are about the live baskets under the current taxonomy, and change nothing.

    `where` gives labels a value, or a list of which any will do. `since` is inclusive and `until` exclusive.
    Further keywords are `mining` settings that hold for this question alone.
    """

    engine: Engine

    def count(
        self,
        items: Ids,
        *,
        where: Where | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> int:
        """The baskets that hold all the nodes, frequent or not. An unknown id gives 0, and a warning."""
        view, ids = HistoryView.of(self.engine), node_ids(items)
        count = view.count(ids, Slice.of(where, since, until))
        if not count:
            _warn_of_unknown(view, ids)
        return count

    def series(
        self,
        items: Ids,
        by: str,
        *,
        where: Where | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        zone: str | None = None,
    ) -> list[Point]:
        """The count by "day", "week" or "month" in a time zone (by default UTC), or by a label's values."""
        view, ids, local = HistoryView.of(self.engine), node_ids(items), time_zone(zone)
        points = view.series(ids, by, Slice.of(where, since, until, local), local)
        if not any(point.count for point in points):
            _warn_of_unknown(view, ids)
        return points

    def explain(
        self,
        antecedent: Ids,
        consequent: Ids,
        *,
        where: Where | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        **settings: Any,
    ) -> Explanation:
        """A rule's measures, whether it holds, and if not, why and with which settings it would."""
        return HistoryView.of(self.engine).explain(
            antecedent, consequent, Slice.of(where, since, until), settings
        )

    def mine(
        self,
        *,
        where: Where | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        **settings: Any,
    ) -> Model:
        """The exact model of just these baskets."""
        return HistoryView.of(self.engine).mine(Slice.of(where, since, until), settings, with_rules=False)

    def compare(
        self,
        before: Mapping[str, Any] | None = None,
        after: Mapping[str, Any] | None = None,
        *,
        last: str | None = None,
        where: Where | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        **settings: Any,
    ) -> Comparison:
        """Every rule that holds in either of two slices, each a mapping of `where`, `since` and `until`.

        In their place, `last` ("day", "week", "month", "12h", "28d") compares the period that ends with the
        newest basket, or at `until`, with the one before. The keywords narrow both sides.
        """
        if before is None and after is None and last is None:
            raise InputError("Give two slices to compare, or `last`.")
        view = HistoryView.of(self.engine)
        sides = Slice.of_mapping(before or {}), Slice.of_mapping(after or {})
        return view.compare(*view.sides(*sides, last, Slice.of(where, since, until)), settings)

    def evaluate(self, limit: int = 5, *, test_share: float = 0.1, rank: Rank = "score") -> Evaluation:
        """Mines the older baskets, and measures suggestions on the newest beside baselines."""
        return evaluate(HistoryView.of(self.engine), limit, test_share, rank)


def _warn_of_unknown(view: HistoryView, ids: list[str]) -> None:
    if unknown := view.unknown(ids):
        warnings.warn(unknown_sentence(unknown), stacklevel=3)
