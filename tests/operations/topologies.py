"""Replicated Redis on loopback ports. Each topology can fail over.

Its `settings` are the `[redis]` table for a user `stream-miner`, whom a test must create on its `servers`.
"""

from contextlib import ExitStack, contextmanager

from stream_miner.local.processes import free_port, wait_for
from stream_miner.local.redis_server import LocalRedis

SLOTS = 16384
PASSWORD = "data-secret"
REPLICATION = ("repl-diskless-sync-delay 0", "repl-ping-replica-period 1")
GOSSIP = (*REPLICATION, "cluster-node-timeout 2000")


class TcpRedis(LocalRedis):
    def __init__(self, *settings, password=None, **options):
        self.port = free_port()
        self.password = password
        access = [f"requirepass {password}", f"masterauth {password}"] if password else []
        super().__init__(f"port {self.port}", *access, *settings, **options)

    def start(self):
        self.client.connection_pool.connection_kwargs["password"] = self.password
        super().start()

    def cut_off(self):
        """Keep this replica from its master: it reconnects with a login that fails."""
        self.client.config_set("masteruser", "nobody", "masterauth", "wrong")
        self.client.client_kill_filter(_type="master")

    def wait_until_replica(self):
        wait_for(lambda: self.client.info("replication").get("master_link_status") == "up", "a replica")


class WatchedPair:
    """A master, its replica and a Sentinel that promotes the replica by itself."""

    def __init__(self, stack):
        self.master = stack.enter_context(TcpRedis(*REPLICATION, password=PASSWORD))
        following = f"replicaof 127.0.0.1 {self.master.port}"
        self.replica = stack.enter_context(TcpRedis(following, password=PASSWORD))
        self.replica.wait_until_replica()
        self.servers = [self.master, self.replica]
        watching = [
            f"sentinel monitor Shop 127.0.0.1 {self.master.port} 1",
            f"sentinel auth-pass Shop {PASSWORD}",
            "sentinel down-after-milliseconds Shop 1000",
            "sentinel failover-timeout Shop 3000",
        ]
        sentinel = stack.enter_context(
            TcpRedis(*watching, password="watch-secret", arguments=("--sentinel",))
        )
        wait_for(lambda: sentinel.client.sentinel_slaves("Shop"), "the Sentinel to find the replica")
        self.settings = {
            "url": "redis://stream-miner@Shop/0",
            "password": PASSWORD,
            "sentinels": [f"127.0.0.1:{sentinel.port}"],
            "sentinel_password": sentinel.password,
        }

    def stop_replication(self):
        self.replica.cut_off()

    def fail_over(self, _name):
        self.master.kill()


class ShardedCluster:
    """Two shards, each a master and a replica. The one with the deployment's journal fails."""

    loses_state = True

    def __init__(self, stack):
        bus_ports = [free_port() for _ in range(4)]
        self.servers = [
            stack.enter_context(TcpRedis("cluster-enabled yes", f"cluster-port {port}", *GOSSIP))
            for port in bus_ports
        ]
        self.masters, self.replicas = self.servers[:2], self.servers[2:]
        for number, server in enumerate(self.servers):
            cluster(server, "SET-CONFIG-EPOCH", number + 1)
        cluster(self.masters[0], "ADDSLOTSRANGE", 0, SLOTS // 2 - 1)
        cluster(self.masters[1], "ADDSLOTSRANGE", SLOTS // 2, SLOTS - 1)
        for number, server in enumerate(self.servers):
            for other, bus_port in zip(self.servers[:number], bus_ports, strict=False):
                cluster(server, "MEET", "127.0.0.1", other.port, bus_port)
        self._wait_until_healthy()
        for master, replica in zip(self.masters, self.replicas, strict=True):
            cluster(replica, "REPLICATE", cluster(master, "MYID"))
        for replica in self.replicas:
            replica.wait_until_replica()
        first = self.masters[0]
        # A slot's entry is its two bounds, its master and then its replicas.
        wait_for(
            lambda: all(len(slot) == 4 for slot in cluster(first, "SLOTS")), "clients to see the replicas"
        )
        nodes = ",".join(f"127.0.0.1:{master.port}" for master in self.masters)
        self.settings = {"url": f"redis://stream-miner:{PASSWORD}@{nodes}", "cluster": True}

    def stop_replication(self):
        for replica in self.replicas:
            replica.cut_off()

    def fail_over(self, name):
        """Two masters have no majority to elect a successor, so the replica is told to take over."""
        state_shard = cluster(self.masters[0], "KEYSLOT", name) >= SLOTS // 2
        shard = state_shard == self.loses_state
        self.masters[shard].kill()
        cluster(self.replicas[shard], "FAILOVER", "TAKEOVER")

    def _wait_until_healthy(self):
        for server in self.servers:
            wait_for(lambda at=server: b"cluster_state:ok" in cluster(at, "INFO"), "the cluster to form")


class ClusterLosingBlobs(ShardedCluster):
    """The other shard fails, so the journal and the checkpoint name blobs that are gone."""

    loses_state = False


def cluster(server, *arguments):
    reply = server.client.execute_command("CLUSTER", *arguments)
    return reply.encode() if isinstance(reply, str) else reply


@contextmanager
def running(topology):
    with ExitStack() as stack:
        yield topology(stack)
