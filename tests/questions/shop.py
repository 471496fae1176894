"""Two months of a small shop with two stores: pumpkins in October, trees in November, and tea in both."""

TAXONOMY = [("star", "ornaments"), ("bauble", "ornaments")]


def _month(number, seasonal):
    return [
        {"items": items, "ts": f"2026-{number}-{day:02}T12:00:00Z", "store": "south" if day % 3 else "north"}
        for day in range(1, 31)
        for items in (seasonal, seasonal, ["tea", "milk"])
    ]


MESSAGES = _month(10, ["pumpkin", "candle"]) + _month(11, ["tree", "star"])
