"""The operator's tools. They talk to Kafka and Redis, never to an instance of the service."""
