"""Keeping every test away from IBM, whatever account the developer has saved."""

import ipaddress
import os
import socket
import sys
from functools import cache

TOKEN = "stand-in-token-0123456789"


def account_at(port):
    """An environment that sends sign-in, searches and jobs to a port on this machine."""
    url = f"http://127.0.0.1:{port}"
    return {
        "QISKIT_IBM_TOKEN": TOKEN,
        "QISKIT_IBM_CHANNEL": "ibm_quantum_platform",
        # The client rewrites an address into one of IBM's unless it has this word in it.
        "QISKIT_IBM_URL": f"{url}/experimental",
        "IAM_URL": url,
        "GLOBAL_SEARCH_URL": url,
        "GLOBAL_CATALOG_URL": url,
        "USAGE_DATA_OPT_OUT": "True",
        "NO_PROXY": "*",
        "no_proxy": "*",
    }


def refuse_lookups(event, arguments):
    """An audit hook that lets no other machine's name be resolved."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = os.fsdecode(arguments[0] or "localhost")
        if host not in ("localhost", socket.gethostname()):
            try:
                ipaddress.ip_address(host)
            except ValueError:
                raise PermissionError(f"a test tried to reach {host}") from None


@cache
def stay_offline():
    """The hook guards this process, and the environment its children too."""
    sys.addaudithook(refuse_lookups)
    # The port is held but never listened on, so a connection to it is refused.
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    os.environ.pop("QISKIT_IBM_INSTANCE", None)
    os.environ.update(account_at(held.getsockname()[1]))
    return held
