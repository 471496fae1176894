"""Seeded random histories of baskets and taxonomy changes. A seed always gives the same history."""

import random
from dataclasses import dataclass

from tests.oracle import Oracle

START_SECONDS = 1_700_000_000
# What a message may give for each label. 12 and "12" are one value; null and blank text are none.
LABELS = {"store": ["north", "north", "süd", 12, "12", None], "channel": ["web", "web", "shop", " "]}


@dataclass(frozen=True)
class Shape:
    """How large a history is, and what happens in it besides new baskets and taxonomy changes."""

    items: int = 10
    categories: int = 5
    rounds: int = 8
    first_baskets: int = 30
    increment: int = 12
    basket_size: int = 4
    change_chance: float = 0.6
    reused_ids: bool = False
    retirement: bool = False
    window: str | None = None  # "baskets" or "seconds"
    timed: bool = False  # messages have times, some late, as they always do under a time window
    seconds_apart: int = 1
    labels: bool = False  # those of LABELS, and now and then a store that only one message names
    revisions: bool = False
    max_basket_size: bool = False
    rare_items: bool = False  # which one basket names, so that its removal frees a code
    node_support: bool = False
    ignore: bool = False
    supports: tuple = (0.05, 0.1, 0.15, 0.25, 0.4)
    lengths: tuple = (0, 2, 3, 4)


PLAIN = Shape()
CORRECTED = Shape(reused_ids=True, retirement=True)
# Small increments on a long tail: most itemsets are far from the threshold, and many are just under it.
LARGE = Shape(
    items=120,
    categories=14,
    rounds=14,
    first_baskets=2500,
    increment=120,
    basket_size=7,
    change_chance=0.3,
    supports=(0.01, 0.02, 0.03),
    lengths=(3, 4),
)


@dataclass(frozen=True)
class Add:
    messages: list


@dataclass(frozen=True)
class Change:
    """One record of the taxonomy topic: a change or a list of them."""

    changes: dict | list
    refused: bool


@dataclass(frozen=True)
class History:
    """Mining settings by bare name, the first (child, parent) edges, and the steps before each update."""

    settings: dict
    taxonomy: list
    rounds: list

    @property
    def steps(self):
        return [step for steps in self.rounds for step in steps]

    def oracle(self, **overrides):
        """An oracle that has seen none of the steps."""
        return Oracle(self.taxonomy, **self.settings | overrides)


def apply(step, target):
    """Give a step to a Miner or an Oracle, which must refuse it just when it is marked as refused."""
    if isinstance(step, Add):
        target.add(step.messages)
    else:
        assert _refuses(target, step.changes) == step.refused, step


def random_history(seed, shape=PLAIN):
    return _Generator(seed, shape).history()


def _refuses(target, changes):
    try:
        target.change(changes)
    except ValueError:
        return True
    return False


class _Generator:
    def __init__(self, seed, shape):
        self.random, self.shape = random.Random(seed), shape
        self.items = [f"i{number}" for number in range(shape.items)]
        self.categories = [f"C{number}" for number in range(shape.categories)]
        self.taxonomy = self._edges()
        self.judge = Oracle(self.taxonomy)
        self.popularity = [1 / (rank + 2) for rank in range(shape.items)]
        self.random.shuffle(self.popularity)
        self.habits = [self._some(self.items, 3) for _ in range(shape.items // 4)]
        self.sent = 0

    def history(self):
        rounds = [[self._add(self.shape.first_baskets)]]
        rounds += [self._round() for _ in range(self.shape.rounds - 1)]
        return History(self._settings(), self.taxonomy, rounds)

    def _chance(self, probability):
        return self.random.random() < probability

    def _some(self, population, most):
        return self.random.sample(population, self.random.randint(1, min(most, len(population))))

    def _node(self):
        return self.random.choice(self.items if self._chance(0.6) else self.categories)

    def _edges(self):
        edges = []
        for position, child in enumerate(self.categories + self.items):
            above = self.categories[:position]
            if above and self._chance(0.5 if child in self.categories else 0.85):
                edges += [(child, parent) for parent in self._some(above, 2 if self._chance(0.4) else 1)]
        return edges

    def _settings(self):
        shape, choice = self.shape, self.random.choice
        settings = {
            "min_support": choice(shape.supports),
            "min_confidence": choice([0.3, 0.5, 0.75, 1.0]),
            "min_count": choice([1, 1, 2, 3]),
            "max_length": choice(shape.lengths),
            "max_consequent": choice([0, 1, 1, 2]),
        }
        if shape.window:
            # Both kinds of window hold about as many baskets.
            unit = shape.seconds_apart if shape.window == "seconds" else 1
            settings[f"window_{shape.window}"] = int(shape.first_baskets * choice([0.4, 1, 1.1])) * unit
        if shape.labels:
            settings["labels"] = list(LABELS)
        if shape.max_basket_size:
            settings["max_basket_size"] = choice([2, 3, 4])
        if shape.node_support:
            settings["node_support"] = {self._node(): choice(shape.supports) for _ in range(4)}
        if shape.ignore:
            settings["ignore"] = [self._node(), self._node()]
        return settings

    def _round(self):
        if self._chance(0.3):
            self._drift()
        steps = [self._add(self.random.randint(0, self.shape.increment // 2)) for _ in range(2)]
        steps = [] if self._chance(0.15) else steps
        while self._chance(self.shape.change_chance):
            steps.insert(self.random.randint(0, len(steps)), None)
        return [step or self._change_step() for step in steps]

    def _drift(self):
        """A product takes off, a new one appears, and a habit gives way to another."""
        self.popularity[self.random.randrange(len(self.items))] = 0.5
        self.items.append(f"i{len(self.items)}")
        self.popularity.append(0.2)
        self.habits[self.random.randrange(len(self.habits))] = self._some(self.items, 3)

    def _add(self, count):
        return Add([self._revised(self._message()) for _ in range(count)])

    def _revised(self, message):
        if self.shape.revisions and self._chance(0.8):
            return message | {"revision": self.random.randrange(3)}
        return message

    def _basket(self):
        if self._chance(0.03):
            return []
        size = self.random.randint(1, self.shape.basket_size)
        items = self.random.choices(self.items, self.popularity, k=size)
        if self._chance(0.3):
            items += self.random.choice(self.habits)
        if self._chance(0.08):
            items.append(self.random.choice(self.categories))
        if self.shape.rare_items and self._chance(0.3):
            items.append(f"rare{self.sent}")
        return items

    def _message(self):
        self.sent += 1
        message = {"items": self._basket()}
        if self.shape.timed or self.shape.window == "seconds":
            lateness = self.random.randint(0, self.shape.first_baskets) if self._chance(0.15) else 0
            message["ts"] = START_SECONDS + (self.sent - lateness) * self.shape.seconds_apart
        if self.shape.labels:
            message |= {
                name: self.random.choice(values) for name, values in LABELS.items() if self._chance(0.9)
            }
            message |= {"store": f"pop-up{self.sent}"} if self._chance(0.05) else {}
        if not self.shape.reused_ids or self._chance(0.15):
            return message
        if self._chance(0.65):
            return message | {"id": f"o{self.sent}"}
        reach = self.random.choice([3, self.shape.increment, self.sent])
        earlier = {"id": f"o{self.sent - self.random.randint(1, reach)}"}
        return self.random.choice(
            [message | earlier, message | earlier | {"append": True}, earlier | {"deleted": True}]
        )

    def _change_step(self):
        changes = [self._change() for _ in range(3)] if self._chance(0.2) else self._change()
        return Change(changes, _refuses(self.judge, changes))

    def _parent(self):
        if self._chance(0.15):
            return None
        if self._chance(0.3):
            return self._some(self.categories, 3)
        return self._node() if self._chance(0.15) else self.random.choice(self.categories)

    def _change(self):
        ops = ["move", "move", "move", "insert", "insert", "delete", "delete", "rename"]
        op = self.random.choice(ops + ["retire"] * 2 * self.shape.retirement)
        change = {"op": op, "id": self._node()}
        if op == "move":
            change["parent"] = self._parent()
        elif op == "rename":
            change["name"] = f"Name {self.random.randrange(100)}"
        elif op == "insert":
            change |= self._insert_fields()
        return change

    def _insert_fields(self):
        fields = {}
        absent = sorted(self.judge.taxonomy.deleted | self.judge.taxonomy.retired)
        if absent and self._chance(0.6):
            fields["id"] = self.random.choice(absent)
        elif self._chance(0.5):
            fields["id"] = f"C{len(self.categories)}"
            self.categories.append(fields["id"])
        if self._chance(0.6):
            fields["parent"] = self._parent()
        if self._chance(0.5):
            fields["children"] = sorted({self._node() for _ in range(3)})
        if self._chance(0.2):
            fields["name"] = f"Name {self.random.randrange(100)}"
        return fields
