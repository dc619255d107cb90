"""IBM's service, and the ledger of its jobs."""
