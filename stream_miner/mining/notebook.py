"""HTML tables for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape

ROWS_SHOWN = 20


def shown_of(total: int, noun: str) -> str:
    return f"{f'the first {ROWS_SHOWN} of ' * (total > ROWS_SHOWN)}{total:,} {noun}{'s' * (total != 1)}"


def html_table(
    caption: str, texts: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[str]]
) -> str:
    """Every cell stays text. The classes stop Jupyter from taking the text between two $ for a formula."""
    sides = ["left"] * len(texts) + ["right"] * len(numbers)

    def line(tag: str, row: Sequence[str]) -> str:
        cells = zip(sides, map(escape, row), strict=True)
        return "".join(
            ["<tr>", *(f'<{tag} style="text-align:{at}">{cell}</{tag}>' for at, cell in cells), "</tr>"]
        )

    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>'
        f"<thead>{line('th', [*texts, *numbers])}</thead>"
        f"<tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"
    )
