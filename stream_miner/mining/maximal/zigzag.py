"""ZigZag: keeps the maximal itemsets current without listing all the frequent ones.

Each update is a backtracking search that skips the subsets of what it has found. The candidates it counts
stay in the trie, where IDTE2's steps keep them current, so the next search reads history only for new ones.
"""

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.counting.projection import project
from stream_miner.mining.exact.cumulate import ENTRY_NANOSECONDS
from stream_miner.mining.exact.idte import compare_with_thresholds
from stream_miner.mining.exact.listing import undecided_in
from stream_miner.mining.exact.rescan import scan_once
from stream_miner.mining.exact.search import UpdateContext
from stream_miner.mining.exact.trie import MEMBER, Trie, with_room
from stream_miner.mining.itemsets import ItemsetTable, TooManyItemsetsError
from stream_miner.mining.maximal.backtracking import DONE, NEEDS_HISTORY, NEEDS_ROOM, STATE, STEP, backtrack
from stream_miner.mining.maximal.found import CELL, ITEMSET, NONE

KEPT_ENTRIES = 2_000_000
NODES_PER_QUERY = 10_000  # mining so many nodes of baskets takes about as long as one query of the index


def maximal_itemsets(
    trie: Trie, now: UpdateContext, max_length: int, extended: list[Ragged] | None
) -> ItemsetTable | None:
    """Search from scratch in the `extended` baskets, or else finish an update with queries of the index.

    Returns None once the queries have cost as much as a search from scratch, which also renews the order.
    """
    search, old_size = now.search, len(trie.entries)
    undecided = undecided_in(compare_with_thresholds(trie, now, search.thresholds))
    # The search will want the candidates of nearly every new member, so those are counted in one batch.
    if len(undecided := undecided[trie.entries["state"][undecided] != MEMBER]):
        scan_once(trie, scan_once(trie, undecided, now), now)

    nodes, rank_of = trie.ranking(search.size)
    history = project(extended or (), (), rank_of, trie.root_supports(now.baskets))
    queries = int(now.node_counts.sum()) // NODES_PER_QUERY
    state, path, level = np.zeros(1, STATE), np.zeros(len(nodes) + 1, STEP), np.zeros(search.size, np.int32)
    at, path["untried"][0] = state[0], len(nodes)
    at["threshold"], at["max_length"] = search.thresholds[0], max_length or len(nodes) + 2
    at["kept_length"], at["kept_entries"] = search.longest, KEPT_ENTRIES
    itemsets, cells, focus = np.empty(1024, ITEMSET), np.empty(4096, CELL), np.empty(1024, np.int32)
    last_cell, outcome = np.full(search.size, NONE), NEEDS_ROOM
    while outcome != DONE:
        at["size"] = len(trie.entries)
        tree = trie.reserve(len(nodes)), trie.roots, nodes, rank_of, search.ancestry.arrays
        itemsets, focus = with_room(itemsets, at["itemsets"], 1), with_room(focus, at["itemsets"], 1)
        cells = with_room(cells, at["cells"], at["depth"])
        found = itemsets[: search.max_itemsets + 2], cells, last_cell, focus
        outcome = backtrack(tree, history, found, state, path, level)
        trie.resize(at["size"])
        if at["itemsets"] > search.max_itemsets:
            raise TooManyItemsetsError.past(search.max_itemsets)
        if outcome == NEEDS_HISTORY:
            if not queries or at["depth"] >= search.longest:
                return None
            scan_once(trie, path["entry"][[at["depth"]]], now)
            queries -= 1
    trie.effort += int(at["effort"]) + (len(trie.entries) - old_size) * ENTRY_NANOSECONDS

    itemsets = itemsets[: at["itemsets"]]
    sizes = itemsets["end"] - itemsets["start"]
    rows = np.full((len(sizes), sizes.max(initial=1)), NONE, np.int32)
    rows[np.arange(rows.shape[1]) < sizes[:, None]] = cells["node"][: at["cells"]]
    rows.view(np.uint32).sort(axis=1)  # unsigned, so that the padding stays last
    return ItemsetTable.of(rows, itemsets["count"].copy(), now.baskets)
