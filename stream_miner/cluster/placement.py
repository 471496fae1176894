"""Assigns the history's blocks to workers, balancing their loads and moving few blocks."""

from collections.abc import Mapping


def place(
    sizes: Mapping[str, int], threads: Mapping[str, int], holders: Mapping[str, str], share_out: bool
) -> dict[str, str]:
    """The worker for each block, so that their loads follow their threads.

    A block stays with its holder. If `share_out`, a holder first gives up what is more than its share.
    """
    per_thread = sum(sizes.values()) / sum(threads.values())
    loads, placed = dict.fromkeys(threads, 0), {}
    largest_first = sorted(sizes.items(), key=lambda block: -block[1])
    for block, size in largest_first:
        holder = holders.get(block)
        if holder and not (
            share_out and loads[holder] and loads[holder] + size > per_thread * threads[holder]
        ):
            placed[block] = holder
            loads[holder] += size
    for block, size in largest_first:
        if block not in placed:
            choices = [holders[block], *threads] if block in holders else threads  # a tie moves nothing
            placed[block] = min(choices, key=lambda worker: (loads[worker] + size) / threads[worker])
            loads[placed[block]] += size
    return placed
