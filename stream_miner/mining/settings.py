"""The `mining` and `wave` settings."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, ValidationError, model_validator
from pydantic.functional_validators import AfterValidator

from stream_miner.errors import SettingsError
from stream_miner.mining.limits import MAX_ID_BYTES, MAX_LABELS
from stream_miner.mining.recipes import RECIPES, Recipe
from stream_miner.mining.rules.settings import RuleSettings

_MESSAGE_FIELDS = "items", "id", "ts", "revision", "append", "deleted"


def _fraction(support: float) -> float:
    if not 0 <= support <= 1:
        raise SettingsError(
            f"a support is a fraction of the baskets from 0 to 1 (0.05 for 5%), not {support:g}"
        )
    return support


def _id(text: str) -> str:
    if not text.strip() or len(text.encode()) > MAX_ID_BYTES:
        raise SettingsError(f"an id is not blank, and has at most {MAX_ID_BYTES:,} bytes")
    return text


def _label_names(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name in _MESSAGE_FIELDS:
            raise SettingsError(f"`{name}` has a meaning of its own in a message, so it cannot be a label")
        if not (name.strip() and name.isprintable() and len(name) <= 64) or set(name) & set('"\\='):
            raise SettingsError("a label's name has 1 to 64 printable characters, and none of \" \\ =")
        if names.count(name) > 1:
            raise SettingsError(f"`{name}` is named twice")
    return names


def _listed(ids: object) -> object:
    return sorted(ids, key=str) if isinstance(ids, set | frozenset) else ids


Id = Annotated[str, AfterValidator(_id)]
Support = Annotated[float, AfterValidator(_fraction)]


class MiningSettings(RuleSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    recipe: Recipe | None = Field(
        default=None, description="Defaults for a job; other settings override them."
    )
    min_support: Support = Field(
        default=0.01, description="The least share of the baskets that hold an itemset."
    )
    min_count: int = Field(
        default=1, ge=1, lt=2**31, description="A floor under every support threshold, in baskets."
    )
    min_baskets: int = Field(
        default=0,
        ge=0,
        lt=2**31,
        description="Thresholds are worked out as if there were at least so many baskets.",
    )
    node_support: dict[Id, Support] = Field(
        default={}, description="Supports of nodes, which descendants inherit."
    )
    ignore: Annotated[tuple[Id, ...], BeforeValidator(_listed)] = Field(
        default=(), description="Items to drop."
    )
    labels: Annotated[
        tuple[str, ...], BeforeValidator(_listed), Field(max_length=MAX_LABELS), AfterValidator(_label_names)
    ] = Field(default=(), description="Fields of a message to keep with its basket.")
    max_length: int = Field(default=4, ge=0, description="The most nodes in an itemset; 0 is no limit.")
    max_itemsets: int = Field(
        default=5_000_000, ge=1, le=500_000_000, description="More than this is an error."
    )
    max_basket_size: int | None = Field(
        default=None, ge=1, description="A basket that names more distinct items counts nowhere."
    )
    itemsets: Literal["frequent", "closed", "maximal"] = Field(
        default="frequent", description="Which are listed."
    )
    window_baskets: int | None = Field(
        default=None, ge=1, lt=2**31, description="Only the newest so many are live."
    )
    window_seconds: float | None = Field(
        default=None, gt=0, lt=1e12, description="Only this near the newest time."
    )
    memory_limit: ByteSize | None = Field(
        default=None, gt=0, description='History kept in memory, such as "2GB".'
    )
    strategy: Literal["auto", "idte2", "idte", "remine"] = Field(
        default="auto", description="How exact updates work; `auto` picks the cheapest."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        has_floor = self.min_count > 1 or "min_count" in self.model_fields_set
        if 0 in (self.min_support, *self.node_support.values()) and not has_floor:
            name = "node_support" if self.min_support else "min_support"
            raise SettingsError(f"a {name} of 0 makes every itemset frequent: raise it, or set min_count")
        if self.memory_limit and self.itemsets == "maximal":
            raise SettingsError('memory_limit cannot be combined with itemsets = "maximal"')
        if self.node_support and self.itemsets != "frequent":
            raise SettingsError(f'node_support cannot be combined with itemsets = "{self.itemsets}"')
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _follow_recipe(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        if not isinstance(given, Mapping):
            return validate(given)
        settings = validate(merge_tables(RECIPES.get(str(given.get("recipe")), {}), given))
        _mark_set(settings, given)
        return settings


def _mark_set(settings: BaseModel, given: Mapping[str, Any]) -> None:
    """A recipe's values count as unset, as defaults do: a saved miner can then take another recipe."""
    settings.model_fields_set.intersection_update(given)
    for name, value in given.items():
        if isinstance(table := getattr(settings, name), BaseModel) and isinstance(value, Mapping):
            _mark_set(table, value)


class WaveSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    base_length: int = Field(default=1_000, ge=0, description="Baskets before the service's first model.")
    longevity: int = Field(default=100_000, ge=1, description="New baskets that trigger an exact update.")
    max_age_seconds: Annotated[float, Field(gt=0)] | Literal["auto"] = Field(
        default="auto", description="The longest wait for an exact update; `auto` follows what updates cost."
    )
    bin_size: int = Field(default=1_000, ge=1, description="Baskets per bin.")
    min_r2: float = Field(default=0.7, ge=0, le=1, description="The R² from which an itemset is predictable.")
    estimator: Literal["bound", "trend"] = Field(
        default="bound", description="What uncounted itemsets follow."
    )
    invariant_within: float = Field(default=0.01, ge=0, description="An invariant's bound has moved by less.")
    max_error: float = Field(
        default=0.03, ge=0, description="An itemset likely to be off by more is counted."
    )


def split_settings(**settings: Any) -> tuple[MiningSettings, WaveSettings]:
    """Settings by their bare names. Raises SettingsError naming each one that is unknown or impossible."""
    wave = {name: settings.pop(name) for name in WaveSettings.model_fields if name in settings}
    try:
        return MiningSettings(**settings), WaveSettings(**wave)
    except ValidationError as error:
        raise SettingsError(describe(error)) from None


def merge_tables(low: Mapping[str, Any], high: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(low)
    for name, value in high.items():
        both_tables = isinstance(value, Mapping) and isinstance(low.get(name), Mapping)
        merged[name] = merge_tables(low[name], value) if both_tables else value
    return merged


def describe(error: ValidationError, noun: str = "setting") -> str:
    """One clause for each refused setting. Values are left out, as they may be secret."""
    clauses = []
    for fault in error.errors():
        reason = f"unknown {noun}" if fault["type"] == "extra_forbidden" else fault["msg"]
        name = ".".join(map(str, fault["loc"]))
        clauses.append((f"{name}: " if name else "") + re.sub("^Value error, ", "", reason))
    return "; ".join(clauses)
