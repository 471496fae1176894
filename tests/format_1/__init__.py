"""What release 425ac7c stored, which every later one must open whole.

That release wrote the files here from the invented changes and messages of `inputs.json`: a saved miner for
each of its settings, and an export of the time window, whose last eight messages are still in the journal.
"""

import json
from pathlib import Path

FOLDER = Path(__file__).parent
INPUTS = json.loads((FOLDER / "inputs.json").read_text())


def live_in_format_1(messages, window_baskets):
    """The baskets that were live, as messages. A count window then counted messages other than deletes."""
    baskets, number = {}, 0
    for message in messages:
        key = message.get("id", number)
        old_number, old = baskets.pop(key, (None, None))
        if not message.get("deleted"):
            extends = message.get("append") and old and old_number >= number - window_baskets
            items = message["items"] + (old["items"] if extends else [])
            baskets[key] = number, message | {"items": items, "append": False}
            number += 1
    return [message for stored_as, message in baskets.values() if stored_as >= number - window_baskets]
