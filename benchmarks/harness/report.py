"""Markdown on standard output, a row at a time, so that an interrupted run keeps what it measured."""

from pathlib import Path
from statistics import geometric_mean

RESULTS = Path(__file__).parents[1] / "results"

verdicts: list[tuple[str, str, str]] = []


class Table:
    def __init__(self, *columns: str):
        print()
        self.row(*columns)
        print("|---" + "|--:" * (len(columns) - 1) + "|")

    def row(self, *cells):
        print("|", " | ".join(f"{c:,}" if isinstance(c, int) else str(c) for c in cells), "|", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def target(text: str, figure: str, met: bool):
    """Prints a verdict, and keeps it for the table that ends a run."""
    verdict = "met" if met else "**missed**"
    verdicts.append((text, figure, verdict))
    print(f"\n{text}: {figure}, {verdict}.", flush=True)


def mean_target(text: str, ratios: list[float], mean: float):
    if ratios:
        figure = f"{times(geometric_mean(ratios))}, lowest {times(min(ratios))}"
        target(f"{text} (geometric mean {mean:g}x)", figure, geometric_mean(ratios) >= mean)


def ratio_target(text: str, ratios: list[float], each: float, mean: float | None = None):
    """The verdict on speed-ups that must reach `each` everywhere, and `mean` as a geometric mean."""
    if not ratios:
        return
    wanted = f"{each:g}x on each" + (f", {mean:g}x on average" if mean else "")
    reached = sum(ratio >= each for ratio in ratios)
    figure = (
        f"geometric mean {times(geometric_mean(ratios))}, lowest {times(min(ratios))}, "
        f"{reached} of {len(ratios)} at {each:g}x or more"
    )
    target(f"{text} ({wanted})", figure, reached == len(ratios) and geometric_mean(ratios) >= (mean or each))
