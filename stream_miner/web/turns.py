"""Shortens Python's turns between threads while rules are being asked for.

A request lets go of the GIL dozens of times, and each time waits a whole turn of ingest or the miner to get
it back. Short turns cost those threads a little, so they last only as long as the questions do.
"""

import asyncio
import sys

_SHORT_TURN_SECONDS = 0.001
_USUAL_TURN_SECONDS = sys.getswitchinterval()
_LASTING_SECONDS = 1.0


def shorten_turns() -> None:
    """Call it on the event loop."""
    if sys.getswitchinterval() == _USUAL_TURN_SECONDS:
        sys.setswitchinterval(_SHORT_TURN_SECONDS)
        asyncio.get_running_loop().call_later(_LASTING_SECONDS, sys.setswitchinterval, _USUAL_TURN_SECONDS)
