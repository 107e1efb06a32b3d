"""A network namespace with a resolver of its own, where a test can use private addresses and reach no real one."""

import contextlib
import ipaddress
import os
import socketserver
import struct
import subprocess
import sys
import threading

import pytest

# Both are on the namespace's loopback interface, which is its only one.
PRIVATE = "10.77.0.1"
PUBLIC = "203.0.113.1"
IS_ISOLATED = bool(os.environ.get("IN_NAMESPACE"))

_UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
_SET_UP = f"""set -e
ip link set lo up; ip address add {PRIVATE}/32 dev lo; ip address add {PUBLIC}/32 dev lo
echo "nameserver 127.0.0.1" > "$0/resolv.conf"; echo "hosts: files dns" > "$0/nsswitch.conf"
for file in resolv.conf nsswitch.conf; do mount --bind "$0/$file" "/etc/$file"; done
exec "$@"
"""
_RECORD_TYPES = {4: 1, 6: 28}


def run_isolated(folder, *arguments):
    """Run pytest in a new namespace. The tests meant for it exist only `if IS_ISOLATED`."""
    if sys.platform != "linux" or subprocess.run([*_UNSHARE, "ip", "link"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made here")
    inner = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "", *arguments]
    command = [*_UNSHARE, "sh", "-c", _SET_UP, folder, *inner]
    ran = subprocess.run(command, env=os.environ | {"IN_NAMESPACE": "1"}, capture_output=True, text=True)
    assert (ran.returncode, " passed" in ran.stdout) == (0, True), ran.stdout + ran.stderr
    return ran.stdout


@contextlib.contextmanager
def resolver():
    """The namespace's DNS server. Yields its table, from a name to its addresses or to a function that gives them."""
    assert IS_ISOLATED
    names = {}

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            query, connection = self.request
            connection.sendto(_answer(query, names), self.client_address)

    with socketserver.ThreadingUDPServer(("127.0.0.1", 53), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield names
        finally:
            server.shutdown()


def _answer(query, names):
    labels, at = [], 12
    while size := query[at]:
        labels.append(query[at + 1 : at + 1 + size].decode())
        at += 1 + size
    kind = int.from_bytes(query[at + 1 : at + 3])
    known = names.get(".".join(labels).lower())
    if callable(known):
        known = known() if kind == _RECORD_TYPES[4] else []
    records = [
        struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(address.packed)) + address.packed
        for address in map(ipaddress.ip_address, known or ())
        if _RECORD_TYPES[address.version] == kind
    ]
    flags = 0x8183 if known is None else 0x8180
    return query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0) + query[12 : at + 5] + b"".join(records)
