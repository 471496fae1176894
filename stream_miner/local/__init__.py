"""Kafka, Redis and a sample shop on this machine, with no Docker and no root."""
