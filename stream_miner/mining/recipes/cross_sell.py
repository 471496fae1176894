"""The recipe for pairs worth placing or promoting together, at any level of the taxonomy."""

from typing import Any

SETTINGS: dict[str, Any] = {
    # Telling pairs are rare: the common ones are best sellers that meet by chance.
    "min_support": 0.0003,
    "min_count": 15,
    "max_length": 2,
    "min_confidence": 0.05,
    "min_lift": 2,
}
