"""Runs the demo: sends its baskets and taxonomy changes, and prints each version of the rules."""

import time
from collections.abc import Iterable

from rich.padding import Padding
from rich.status import Status
from rich.text import Text

from stream_miner.cli.terminal import console, counted, printable, rule_table
from stream_miner.kafka.sending import Sender
from stream_miner.local.deployment import LocalDeployment
from stream_miner.local.shop import Revision
from stream_miner.local.stories import Story
from stream_miner.local.throttle import new_sender
from stream_miner.local.watching import Rule, Version, Watcher

TABLE_RULES = 8
LISTED_RULES = 3
READING_SECONDS = 0.5
# Each step sends every rule again, so past this many the baskets arrive in fewer steps.
MANY_RULES = 20_000


def narrate(story: Story, deployment: LocalDeployment) -> None:
    sender, watcher = new_sender(deployment.settings), Watcher(deployment)
    base, *steps = story.steps
    _heading(f"Stream Miner on {story.title}")
    _line(
        f"Local broker at {deployment.settings.kafka.bootstrap_servers}, Redis and the service have started."
    )
    _line("Every rule below is read back from the rules topic.")

    _heading(f"The first {counted(len(base), 'basket')}" + " and the taxonomy" * bool(story.taxonomy))
    with _waiting("Mining. A first run also compiles the kernels, once"):
        sender.send_changes(story.taxonomy)
        sender.send_baskets(story.baskets(base))
        for version in watcher.versions(until_exact=True):
            _show_version(version)
    _list_rules("+", "green", watcher.rules.values())

    first_rules = dict(watcher.rules)
    if len(first_rules) > MANY_RULES and len(steps) > 2:
        steps = [steps[0], range(steps[1].start, steps[-1].stop)]
    if steps:
        _heading("More baskets arrive: estimates keep the rules moving until the next exact update")
    for step in steps:
        with _waiting("Streaming"):
            sender.send_baskets(story.baskets(step))
            for version in watcher.versions(until_exact=step is steps[-1]):
                _show_version(version)
    _show_movers([(old, watcher.rules[key]) for key, old in first_rules.items() if key in watcher.rules])
    _show_table(watcher.rules.values())

    for revision in story.revisions(watcher.rules.values()):
        _revise(revision, sender, watcher)

    _heading("Next")
    _line("stream-miner dev --shop    the same, staying up, with a live page of the rules")
    _line("stream-miner mine FILE     your own baskets, with no servers")


def _revise(revision: Revision, sender: Sender, watcher: Watcher) -> None:
    _heading(revision.story)
    with _waiting("Updating"):
        sender.send_changes(revision.changes)
        versions = list(watcher.versions(until_exact=True))
    for version in versions:
        _show_version(version)
        _list_rules("+", "green", version.entered)
        _list_rules("-", "red", version.left)
        _list_rules("~", "yellow", [new for old, new in version.updated if old["names"] != new["names"]])
    _pause(3)


def _list_rules(sign: str, style: str, rules: Iterable[Rule]) -> None:
    for rule in _strongest(rules, LISTED_RULES):
        _rule_line(sign, style, rule, f"confidence {rule['confidence']:.0%}, lift {rule['lift']:.1f}")


def _show_movers(pairs: list[tuple[Rule, Rule]]) -> None:
    """Among the shortest rules, the one whose support rose most and the one whose support fell most."""
    for direction, sign in (1, "^"), (-1, "v"):
        moves = [(direction * (new["support"] - old["support"]), old, new) for old, new in pairs]
        if visible := [move for move in moves if move[0] >= 0.001]:
            _, old, new = min(visible, key=lambda move: (len(move[1]["names"]), -move[0]))
            _rule_line(sign, "cyan", new, f"support from {old['support']:.1%} to {new['support']:.1%}")


def _rule_line(sign: str, style: str, rule: Rule, remark: str) -> None:
    _line(Text.assemble((f"  {sign} {_words(rule):<42}", style), (f"  {remark}", "dim")))


def _show_version(version: Version) -> None:
    model = version.model
    kind = ("exact   ", "bold green") if model.exact else ("estimate", "bold cyan")
    size = f"  {model.baskets:>9,} baskets  {model.rules:>7,} rules   "
    changes = (
        f"{len(version.entered):,} entered, {len(version.left):,} left, {len(version.updated):,} updated"
    )
    _line(Text.assemble(kind, size, (changes, "dim")))
    _pause(1)


def _show_table(rules: Iterable[Rule]) -> None:
    _heading("Some of the strongest rules")
    if strongest := _strongest(rules, TABLE_RULES):
        console.print(Padding(rule_table(strongest), (0, 0, 0, 2), expand=False))
        _pause(4)
    else:
        _line("No rule meets the thresholds. Try a lower --min-support or --min-confidence.")


def _strongest(rules: Iterable[Rule], limit: int) -> list[Rule]:
    """Short rules far above chance first, and among them those about nodes that are not shown yet."""
    ranked = sorted(rules, key=lambda rule: (len(rule["names"]), -rule["lift"], _words(rule)))
    fresh, rest, shown = [], [], set[str]()
    for rule in ranked:
        if shown.isdisjoint(rule["names"]):
            fresh.append(rule)
            shown.update(rule["names"])
        else:
            rest.append(rule)
    return (fresh + rest)[:limit]


def _words(rule: Rule) -> str:
    sides = (" + ".join(map(rule["names"].get, rule[side])) for side in ("antecedent", "consequent"))
    return printable(" => ".join(sides))


def _heading(text: str) -> None:
    console.print()
    console.print(printable(text), style="bold")


def _line(text: str | Text) -> None:
    console.print(" ", text, soft_wrap=True)


def _waiting(activity: str) -> Status:
    return console.status(Text(activity, style="dim"))


def _pause(beats: int) -> None:
    """Give a person time to read. A pipe needs none."""
    if console.is_terminal:
        time.sleep(beats * READING_SECONDS)
