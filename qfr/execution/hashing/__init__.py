"""Hashes that recognise a call, a circuit or a piece of code in a later process.

There are two, because they must err on opposite sides. Stored files hold both, so neither may
change.

- `fingerprints` finds an interrupted run. To miss it would be to pay twice, so equal calls must get
  one hash, and all that is incidental is left out.
- `content_hash` says whether code has changed. To overlook a change would be to reuse stale work,
  so different values must get different hashes, and nothing is left out.
"""
