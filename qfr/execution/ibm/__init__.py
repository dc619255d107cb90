"""Running a call on IBM's service, within a budget and without paying twice.

`remote` answers each round: from the `ledger` on disk if it can, and otherwise by `submitting` a
job and `tracking` it to its end. `client` keeps tokens out of errors, and `jobs` shows users the
ledger.
"""
