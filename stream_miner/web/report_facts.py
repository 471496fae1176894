"""What a report says of itself: its data, period, thresholds and filters."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from stream_miner.mining.model import Model
from stream_miner.mining.rules.diagnosis import why_no_rules
from stream_miner.mining.rules.filters import RuleFilter
from stream_miner.mining.settings import MiningSettings
from stream_miner.wording import counted

_THRESHOLDS = {"min_support", "min_confidence", "max_length"}
_WITHOUT_EFFECT_ON_RULES = {"itemsets", "max_itemsets", "max_rules", "memory_limit", "strategy"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class About:
    name: str | None
    summary: str
    warnings: list[str]
    why_no_rules: str | None
    facts: list[tuple[str, str]]


def about_report(
    model: Model, rules: int, source: str | None, period: tuple[int, int] | None, filters: RuleFilter
) -> About:
    """`rules` is the number that pass `filters`."""
    settings, baskets = model.settings, counted(model.baskets, "basket")
    days = " to ".join(dict.fromkeys(map(_day, period or ())))
    chosen = _in_words(filters.model_dump(exclude_defaults=True))
    others = settings.model_dump(exclude_defaults=True, exclude=_THRESHOLDS | _WITHOUT_EFFECT_ON_RULES)
    facts = {
        "Data": f"{baskets} from {source}" if source else baskets,
        "Period": days and f"{days} (UTC)",
        "Thresholds": _thresholds(settings),
        "Other settings": _in_words(others),
        "Filters": chosen and f"{chosen}. They leave {rules:,} of {counted(len(model.rules), 'rule')}.",
        "Counts": "Exact" if model.exact else "Some are estimates, and are marked.",
    }
    warnings = []
    if model.cut_short and len(model.rules):
        warnings.append(
            f"The search was cut short at {settings.max_length} items in a rule (max_length), "
            "so longer rules may be missing."
        )
    reason = None
    if not rules:
        reason = (
            "None passes the filters."
            if len(model.rules)
            else why_no_rules(model.table, model.catalogue, settings)
        )
    summary = f"{counted(rules, 'filtered rule' if chosen else 'rule')} from {baskets}{days and ', '}{days}"
    return About(source, summary, warnings, reason, [(name, text) for name, text in facts.items() if text])


def _thresholds(settings: MiningSettings) -> str:
    length = f", at most {settings.max_length} items in a rule" if settings.max_length else ""
    return (
        f"Support at least {100 * settings.min_support:.6g}%, "
        f"confidence at least {100 * settings.min_confidence:.6g}%{length}"
    )


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_in_words(each)}" for name, each in value.items())
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _day(milliseconds: int) -> str:
    day = _EPOCH + timedelta(milliseconds=int(milliseconds))
    return f"{day.day} {day:%B %Y}"
