"""The changes that make a deployment's taxonomy equal to a file's."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from stream_miner.errors import InputError
from stream_miner.mining.taxonomy.catalogue import Node
from stream_miner.mining.taxonomy.changes import is_outline

_FEW_CATEGORIES = 10


def taxonomy_difference(current: Iterable[Node], wanted: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """`wanted` has one insert per node, parents first, as `read_taxonomy` gives for a table.

    Each change is valid in its turn: when a node is placed, all above it is already in its final place, so
    no cycle can arise. Removals come last, once the nodes that stay have moved out of their way.
    """
    if not any(insert.get("parent") for insert in wanted):
        raise InputError("The file puts no node under another: syncing to it would remove every category.")
    if not is_outline(wanted):
        raise InputError("--sync needs a whole taxonomy as edges, paths or levels, not a file of changes.")
    nodes = {node.id: node for node in current if not node.deleted}
    changes: list[dict[str, Any]] = []
    for insert in wanted:
        parents, name, node = insert.get("parent", []), insert.get("name"), nodes.get(insert["id"])
        if node is None or node.retired:
            changes.append({**insert, "parent": parents})
            continue
        if set(parents) != set(node.parents):
            changes.append({"op": "move", "id": node.id, "parent": parents})
        if name is not None and name != node.name:
            changes.append({"op": "rename", "id": node.id, "name": name})

    categories = {parent for node in nodes.values() for parent in node.parents}
    missing = sorted(nodes.keys() - {insert["id"] for insert in wanted})
    changes += [
        {"op": "retire", "id": id} for id in missing if id not in categories and not nodes[id].retired
    ]
    return changes + [{"op": "delete", "id": id} for id in missing if id in categories]


def large_removal(current: Sequence[Node], difference: Iterable[Mapping[str, Any]]) -> str | None:
    """A sentence with the numbers if over a tenth would be removed, as when a file has been cut off."""
    counts = Counter(change["op"] for change in difference)
    retired, deleted = counts["retire"], counts["delete"]
    categories = {parent for node in current for parent in node.parents}
    products = sum(not (node.deleted or node.retired or node.id in categories) for node in current)
    # Products can so outnumber categories that losing every category is under a tenth of the nodes.
    many_categories = deleted > _FEW_CATEGORIES and 10 * deleted > len(categories)
    if 10 * (retired + deleted) <= products + len(categories) and not many_categories:
        return None
    return (
        f"This sync removes more than a tenth of the taxonomy: it retires {retired:,} of {products:,} "
        f"products and deletes {deleted:,} of {len(categories):,} categories."
    )
