"""A broker that wants TLS and a SASL login, and allows nothing without an ACL."""

import json
import re
import time
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from pathlib import Path

import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization

from stream_miner.local.apache_kafka import ApacheKafka
from stream_miner.local.processes import free_port
from tests.apache_kafka import KafkaCluster

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "correct-horse"
TOKEN_SECONDS = 15


def documented_acls(client):
    """The (resource, operation) pairs in the row of the manual's table that names this client."""
    section = (ROOT / "docs/deployment.md").read_text().partition("### ACLs")[2].partition("\n#")[0]
    header, _, *rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in re.findall(r"^\|.*", section, re.M)
    ]
    [row] = [row for row in rows if f"`{client}`" in row[0]]
    cells = zip(header[1:], row[1:], strict=True)
    return [(resource, operation) for resource, cell in cells for operation in re.findall(r"\w+", cell)]


def unsigned_token(user):
    """An `oauth_cb` for Kafka's unsecured validator. librdkafka passes it `sasl.oauthbearer.config`."""
    expiry = int(time.time()) + TOKEN_SECONDS
    parts = [json.dumps(part).encode() for part in ({"alg": "none"}, {"sub": user, "exp": expiry})]
    return "".join(urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts), expiry


class SecuredCluster(KafkaCluster):
    """`address` is a plain listener, on which the test is the superuser. The product gets `tls_address`."""

    def __init__(self, address, tls_address, ca_file):
        super().__init__(address)
        self.tls_address = tls_address
        self._tls = {"security.protocol": "SASL_SSL", "ssl.ca.location": str(ca_file)}

    def scram_login(self, user):
        """Create a user, and return the `kafka.client` that logs in as it."""
        mechanism = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        credential = UserScramCredentialUpsertion(user, mechanism, PASSWORD.encode())
        self.admin.alter_user_scram_credentials([credential])[user].result()
        return self._tls | {
            "sasl.mechanism": "SCRAM-SHA-512",
            "sasl.username": user,
            "sasl.password": PASSWORD,
        }

    def oauth_login(self, user):
        return self._tls | {"sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.config": user}

    def grant(self, user, deployment, acls):
        topic, name = ResourceType.TOPIC, deployment.name
        resources = {
            "Input topics": (topic, [deployment.transactions_topic, deployment.taxonomy_topic]),
            "Rules and model topics": (topic, [deployment.rules_topic, deployment.model_topic]),
            "Dead-letter topic": (topic, [deployment.dead_letter_topic]),
            "Group `name`": (ResourceType.GROUP, [name]),
            "Transactional id `name`": (ResourceType.TRANSACTIONAL_ID, [name]),
        }
        literal, allow = ResourcePatternType.LITERAL, AclPermissionType.ALLOW
        bindings = []
        for resource, operation in acls:
            kind, names = resources[resource]
            allowed = AclOperation[operation.upper()]
            bindings += [
                AclBinding(kind, each, literal, f"User:{user}", "*", allowed, allow) for each in names
            ]
        for created in self.admin.create_acls(bindings).values():
            created.result()


@contextmanager
def secured_cluster(folder):
    authority, ca_file, keystore = trustme.CA(), folder / "ca.pem", folder / "broker.pem"
    authority.cert_pem.write_to_path(ca_file)
    keystore.write_bytes(_key_and_certificate(authority.issue_cert("127.0.0.1")))
    plain, tls, controller = (f"127.0.0.1:{free_port()}" for _ in range(3))
    security, listener = "org.apache.kafka.common.security", "listener.name.sasl_ssl"
    properties = {
        "controller.quorum.voters": f"1@{controller}",
        "listeners": f"PLAINTEXT://{plain},SASL_SSL://{tls},CONTROLLER://{controller}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,OAUTHBEARER",
        f"{listener}.scram-sha-512.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
        f"{listener}.oauthbearer.sasl.jaas.config": (
            f'{security}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
        ),
        # Any limit makes the broker end a session when its token expires.
        "connections.max.reauth.ms": 3_600_000,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with ApacheKafka(properties):
        yield SecuredCluster(plain, tls, ca_file)


def _key_and_certificate(leaf):
    """Kafka reads keys only as PKCS #8."""
    key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), password=None)
    encoding = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return key.private_bytes(*encoding) + leaf.cert_chain_pems[0].bytes()
