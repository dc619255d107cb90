"""The "state" descriptor: the probe's own quantum state goes into the processor."""
