"""The service: ingest, miner and publisher, and the process that runs them."""
