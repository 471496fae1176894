"""Runs the demo: sends its baskets and taxonomy changes, and prints each version of the rules."""

import json
import time
from functools import reduce

import numpy as np
from rich.padding import Padding
from rich.status import Status
from rich.text import Text

from stream_miner.cli.terminal import console, printable, rule_table
from stream_miner.local.deployment import LocalDeployment
from stream_miner.local.stories import Story
from stream_miner.local.throttle import new_sender
from stream_miner.local.watching import Watcher
from stream_miner.mining.rules.filters import RuleFilter
from stream_miner.mining.rules.highlights import Rows, highlight_rows
from stream_miner.mining.rules.view import Rule, Rules
from stream_miner.publishing.encoding import rule_keys, rule_values
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.wording import counted

TABLE_RULES = 8
LISTED_RULES = 3
READING_SECONDS = 0.5
# Each step sends every rule again, so past this many the baskets arrive in fewer steps.
MANY_RULES = 20_000


def narrate(story: Story, deployment: LocalDeployment, watcher: Watcher) -> None:
    sender = new_sender(deployment.settings)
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
        versions = watcher.versions(until_exact=True)
        first = shown = reduce(_show_version, versions, _show_version(None, next(versions)))
    _list_rules("+", "green", first.rules)

    if len(first.rules) > MANY_RULES and len(steps) > 2:
        steps = [steps[0], range(steps[1].start, steps[-1].stop)]
    if steps:
        _heading("More baskets arrive: estimates keep the rules moving until the next exact update")
    for step in steps:
        with _waiting("Streaming"):
            sender.send_baskets(story.baskets(step))
            shown = reduce(_show_version, watcher.versions(until_exact=step is steps[-1]), shown)
    _show_movers(first.rules, shown.rules)
    _show_table(shown.rules)

    for revision in story.revisions(shown.rules):
        _heading(revision.story)
        with _waiting("Updating"):
            sender.send_changes(revision.changes)
            before, shown = shown, reduce(_show_version, watcher.versions(until_exact=True), shown)
        _show_revised(before.rules, shown.rules)
    _heading("Next")
    _line("stream-miner dev --shop    the same, staying up, with a live page of the rules")
    _line("stream-miner mine FILE     your own baskets, with no servers")


def _show_revised(before: Rules, after: Rules) -> None:
    names = {node.id: node.name for node in before.catalogue.nodes()}
    renamed = [node.id for node in after.catalogue.nodes() if names.get(node.id, node.name) != node.name]
    _list_rules("+", "green", _without(after, before))
    _list_rules("-", "red", _without(before, after))
    _list_rules("~", "yellow", after.take(after.naming(after.catalogue.resolve(renamed))))
    _pause(3)


def _without(rules: Rules, others: Rules) -> Rules:
    keys = set(rule_keys(others))
    return rules.take(np.array([key not in keys for key in rule_keys(rules)], np.bool_))


def _list_rules(sign: str, style: str, rules: Rules) -> None:
    for rule in rules.at(_strongest(rules, LISTED_RULES)):
        _rule_line(sign, style, rule, f"confidence {rule.confidence:.0%}, lift {rule.lift:.1f}")


def _show_movers(before: Rules, after: Rules) -> None:
    """Among the shortest rules, the one whose support rose most and the one whose support fell most."""
    was = {(rule.antecedent, rule.consequent): rule.support for rule in before}
    pairs = [(was.get((rule.antecedent, rule.consequent), rule.support), rule) for rule in after]
    for direction, sign in (1, "^"), (-1, "v"):
        moves = [(direction * (rule.support - old), old, rule) for old, rule in pairs]
        if visible := [move for move in moves if move[0] >= 0.001]:
            _, old, rule = min(visible, key=lambda move: (len(move[2].names), -move[0]))
            _rule_line(sign, "cyan", rule, f"support from {old:.1%} to {rule.support:.1%}")


def _rule_line(sign: str, style: str, rule: Rule, remark: str) -> None:
    sides = (
        " + ".join(rule.names[node] for node in sorted(side)) for side in (rule.antecedent, rule.consequent)
    )
    _line(Text.assemble((f"  {sign} {printable(' => '.join(sides)):<42}", style), (f"  {remark}", "dim")))


def _show_version(before: Snapshot | None, shown: Snapshot) -> Snapshot:
    rules, last = shown.rules, before.version if before else 0
    entered, sent = int((rules.since > last).sum()), int((rules.version > last).sum())
    left = (len(before.rules) if before else 0) + entered - len(rules)
    kind = ("exact   ", "bold green") if shown.exact else ("estimate", "bold cyan")
    size = f"  {shown.baskets:>9,} baskets  {len(rules):>7,} rules   "
    _line(
        Text.assemble(kind, size, (f"{entered:,} entered, {left:,} left, {sent - entered:,} updated", "dim"))
    )
    _pause(1)
    return shown


def _show_table(rules: Rules) -> None:
    _heading("Some of the strongest rules")
    if values := rule_values(rules.take(_strongest(rules, TABLE_RULES))):
        console.print(Padding(rule_table(map(json.loads, values)), (0, 0, 0, 2), expand=False))
        _pause(4)
    else:
        _line("No rule meets the thresholds. Try a lower --min-support or --min-confidence.")


def _strongest(rules: Rules, limit: int) -> Rows:
    """The highlights, or where there are none, the most confident rules."""
    highlights = highlight_rows(rules, limit, RuleFilter())
    return highlights if len(highlights) else rules.order[:limit]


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
