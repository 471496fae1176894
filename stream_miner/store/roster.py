"""The running instances of a deployment and their settings, so that status can show those that disagree."""

import json
from collections.abc import Mapping
from typing import Any

from stream_miner.store.keyspace import Keyspace

SILENCE_SECONDS = 5

# Each value begins with its deadline. That is read from the key's own, so no instance's clock matters.
_SIGN = f"""#!lua flags=allow-oom
redis.call('HSET', KEYS[1], ARGV[1], '')
redis.call('PEXPIRE', KEYS[1], {SILENCE_SECONDS * 1000})
local deadline = redis.call('PEXPIRETIME', KEYS[1])
redis.call('HSET', KEYS[1], ARGV[1], string.format('%d %s', deadline, ARGV[2]))
local entries = redis.call('HGETALL', KEYS[1])
for at = 1, #entries, 2 do
  if tonumber(string.match(entries[at + 1], '%d+')) < deadline - {SILENCE_SECONDS * 1000} then
    redis.call('HDEL', KEYS[1], entries[at])
  end
end
"""


class Roster:
    """An instance is listed until it leaves, or has not signed for `SILENCE_SECONDS`."""

    def __init__(self, keys: Keyspace) -> None:
        self._client, self._key = keys.client, f"{keys.tagged_prefix}instances"

    def sign(self, instance: str, settings: Mapping[str, Any]) -> None:
        self._client.eval(_SIGN, 1, self._key, instance, json.dumps(settings))

    def leave(self, instance: str) -> None:
        self._client.hdel(self._key, instance)

    def settings(self) -> dict[str, dict[str, Any]]:
        """By instance."""
        entries = self._client.hgetall(self._key).items()
        return {name.decode(): json.loads(value.partition(b" ")[2]) for name, value in sorted(entries)}

    def disagreements(self) -> list[str]:
        """A sentence for each setting that differs among the instances."""
        instances, sentences = self.settings(), []
        for setting in sorted(set().union(*instances.values())):
            values = {name: json.dumps(own[setting]) for name, own in instances.items() if setting in own}
            if len(set(values.values())) > 1:
                each = ", ".join(f"{value:.80} on {name}" for name, value in values.items())
                sentences.append(f"Instances disagree on {setting}: {each}.")
        return sentences
