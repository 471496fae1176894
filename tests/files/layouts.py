"""Random baskets, written in each layout that people bring. Nothing here is shared with the readers."""

import csv
import io
import json

VOCABULARIES = [
    ["oat milk", "rye bread", "plum jam", "green tea", "eggs", "salt", "Ben's rice", "café", "figs", "leeks"],
    [f"SKU-{number:03}" for number in range(7, 300, 7)],
    [str(number) for number in range(11, 400, 13)],
]


def random_baskets(chance):
    """Of several lengths, and with a best seller, as shops have."""
    items = chance.sample(words := chance.choice(VOCABULARIES), chance.randint(5, len(words)))
    baskets = [
        list(dict.fromkeys(chance.choices(items, range(len(items), 0, -1), k=chance.randint(1, 5))))
        for _ in range(chance.choice([6, 12, 40]))
    ]
    return [*baskets, items[:2], items[1:4], items[4:5], items[:5]]


def ids(chance, baskets):
    form = chance.choice(["{}", "{}", "T{}", "#10{:02}", "5363{:02}"])
    return [form.format(number) for number in range(1, len(baskets) + 1)]


def pad(rows, mark=""):
    return [row + [mark] * (max(map(len, rows)) - len(row)) for row in rows]


def slots(form, first, rows):
    return [form.format(number) for number in range(first, first + max(map(len, rows)))]


def lines(chance, baskets, header):
    return [
        *header,
        *([id, item] for id, items in zip(ids(chance, baskets), baskets, strict=True) for item in items),
    ]


def packed(chance, baskets, write):
    return [["order_id", "products"], *zip(ids(chance, baskets), map(write, baskets), strict=True)]


def one_hot(baskets, present, absent):
    names = sorted({item for items in baskets for item in items})
    return [names, *([present() if name in items else absent for name in names] for items in baskets)]


def labelled(heading, labels, rows):
    return [[label, *row] for label, row in zip([*heading, *labels], rows, strict=True)]


def day(number):
    return f"{number // 3 + 1}/3/2024"


TABLES = {
    "ragged": lambda _, b: b,
    "padded": lambda _, b: pad(b),
    "padded with NA": lambda _, b: pad(b, "NA"),
    "as R saves it": lambda _, b: [slots("V{}", 1, b), *pad(b, "NA")],
    "as pandas saves it": lambda _, b: labelled([""], range(len(b)), [slots("{}", 0, b), *pad(b)]),
    "as pandas saves it without an index": lambda _, b: [slots("{}", 0, b), *pad(b)],
    "under names of slots": lambda _, b: [slots("Ware {}", 1, b), *pad(b)],
    "after ids": lambda c, b: labelled([], ids(c, b), b),
    "after ids, under a short header": lambda c, b: [["TID", "Items"], *labelled([], ids(c, b), b)],
    "after dates": lambda _, b: labelled([], map(day, range(len(b))), b),
    "lines": lambda c, b: lines(c, b, [["order", "item"]]),
    "lines under other words": lambda c, b: lines(c, b, [["Bon", "Ware"]]),
    "lines without a header": lambda c, b: lines(c, b, []),
    "lines with a quantity": lambda c, b: [[id, c.randint(1, 3), item] for id, item in lines(c, b, [])],
    "lines of visits": lambda _, b: [
        ["Member_number", "Date", "itemDescription"],
        *([70 + n % 3, day(n), item] for n, items in enumerate(b) for item in items),
    ],
    "Python lists": lambda c, b: packed(c, b, repr),
    "JSON lists": lambda c, b: packed(c, b, json.dumps),
    "NumPy arrays": lambda c, b: packed(c, b, lambda items: f"[{' '.join(map(repr, items))}]"),
    "Postgres arrays": lambda c, b: packed(c, b, lambda items: f"{{{','.join(items)}}}"),
    "lists alone": lambda _, b: [["basket"], *([repr(items)] for items in b)],
    "joined by commas": lambda c, b: packed(c, b, ", ".join),
    "joined by line breaks": lambda c, b: packed(c, b, "\n".join),
    "one-hot": lambda _, b: one_hot(b, lambda: 1, 0),
    "one-hot in words": lambda _, b: one_hot(b, lambda: "True", "False"),
    "one-hot with ticks": lambda _, b: one_hot(b, lambda: "x", ""),
    "one-hot after ids": lambda c, b: labelled(["Bon"], ids(c, b), one_hot(b, lambda: 1, 0)),
    "quantities": lambda c, b: one_hot(b, lambda: c.randint(1, 12), 0),
    "quantities as pandas pivots them": lambda c, b: labelled(
        ["InvoiceNo"], ids(c, b), one_hot(b, lambda: float(c.randint(1, 4)), "")
    ),
}


def saved(rows, chance):
    """As CSV, in one of the ways that programs and people save it."""
    text, rows = io.StringIO(), list(rows)
    if chance.random() < 0.2:
        rows.insert(chance.randint(2, len(rows)), [])
    if chance.random() < 0.2:
        rows = [["Sales report"], *chance.choice([[], [[]], [["Exported:", "2024-04-01"], []]]), *rows]
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=chance.choice(",,;\t"), quoting=quoting).writerows(rows)
    return text.getvalue()
