"""A real Redis, so that the real scripts run, on simulated time and able to go back to an earlier state."""

from functools import partial

from redis import exceptions

from stream_miner.store import scripts

_NEVER_MS = 10**9
_COPY_ALL = """
redis.call('SELECT', ARGV[2]); redis.call('FLUSHDB'); redis.call('SELECT', ARGV[1])
for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', key, key, 'DB', ARGV[2]) end
"""


class Server:
    def __init__(self, client, clock, name):
        self.client, self._clock = client, clock
        self.full = False
        self._lease_key = f"{name}:{{{name}}}:lease"
        self._lease_ends = self._remembered = None
        client.flushall()

    def contents(self):
        """But for the keys that expire."""
        client = self.client
        readers = {
            b"string": client.get,
            b"hash": client.hgetall,
            b"list": lambda key: client.lrange(key, 0, -1),
        }
        return {key: readers[client.type(key)](key) for key in client.scan_iter() if client.ttl(key) == -1}

    def remember(self):
        self.client.eval(_COPY_ALL, 0, 0, 1)
        self._remembered = (self._lease_ends,)

    def go_back(self):
        if self._remembered:
            self.client.eval(_COPY_ALL, 0, 1, 0)
            (self._lease_ends,) = self._remembered
            self._remembered = None

    def empty(self):
        self.client.flushall()
        self._lease_ends = self._remembered = None

    def eval(self, script, *arguments):
        if self._lease_ends and self._clock.now >= self._lease_ends:
            self.client.delete(self._lease_key)
            self._lease_ends = None
        if script in (scripts.ACQUIRE, scripts.RENEW):
            held = self.client.eval(script, *arguments[:-1], _NEVER_MS)
            self._lease_ends = self._clock.now + arguments[-1] / 1000 if held else self._lease_ends
            return held
        reply = self.client.eval(script, *arguments)
        if script in (scripts.CHECKPOINT, scripts.REWIND, scripts.SET_FIELDS):
            assert self.client.get(self._lease_key) == arguments[5].encode(), (
                "a miner wrote without the lease"
            )
        return reply


class Client:
    """Stands in for redis-py's client. Every command passes a point of faults."""

    def __init__(self, server, caller):
        self._server, self._caller = server, caller

    def eval(self, script, *arguments):
        # The lease's lock keeps the instance's other threads away from it meanwhile.
        alone = script in (scripts.ACQUIRE, scripts.RENEW, scripts.RELEASE)
        return self._call(partial(self._server.eval, script, *arguments), alone)

    def scan_iter(self, **options):
        return self._call(lambda: list(self._server.client.scan_iter(**options)))

    def info(self, section):
        return {"used_memory": 1, "maxmemory": int(self._server.full)}

    def __getattr__(self, command):
        return lambda *arguments: self._call(partial(getattr(self._server.client, command), *arguments))

    def _call(self, effect, alone=False):
        return self._caller.call(effect, exceptions.ConnectionError, alone)
