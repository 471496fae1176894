"""What an operator does to a deployment. These talk to Kafka and Redis, never to a copy of the service."""
