"""`reins mcp`: copies lines between a client and its front, and outlives both the front and the service.

It uses the standard library only, so that it starts in tens of milliseconds.
"""

import contextlib
import json
import os
import re
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..protocol.errors import Refusal
from ..protocol.home.paths import Home
from .client import LAST_ANSWERS_S, Control, ServiceError, ServiceGone, connect

MESSAGE_BYTES_MAX = 32 * 2**20
READ_BYTES = 2**16
WRITE_BYTES = 2**16  # a client that takes this much has not stalled, however long the message
DRAIN_S = 1  # for answers that are due when the client closes its end
CLIENT_STALL_S = 60
RESTART_WAIT_S = 20  # for a service that is settling its work before it exits
RESTARTS_MAX = 2
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603

_CRASHED = Refusal("ACTOR_CRASHED", "Reins went down during this call. The next call restarts it.", "uncertain")
_HANDSHAKE = ("initialize", "notifications/initialized")
_REPEATED_ID = "reins-repeated-handshake"
_ID = rb'"id"\s*:\s*(0|-?[1-9]\d{0,17}|"[\w.:-]{1,100}")'


class LineBuffer:
    """Splits bytes into lines. Of an oversized line only the two ends are kept, which is where its id is."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._is_oversized = False

    def feed(self, data: bytes) -> Iterator[tuple[bytes, bool]]:
        for index, part in enumerate(data.split(b"\n")):
            if index:
                yield bytes(self._line), self._is_oversized
                self._line.clear()
                self._is_oversized = False
            self._line += part
            if len(self._line) > MESSAGE_BYTES_MAX:
                del self._line[256:-256]
                self._is_oversized = True


class Relay:
    def __init__(self, home: Home, flags: list[str]) -> None:
        self._home = home
        self._hello: dict[str, Any] = {
            "pid": os.getpid(),
            "cwd": os.getcwd(),
            "environ": dict(os.environ),
            "flags": flags,
        }
        self._control: Control | None = None
        self._front: socket.socket | None = None
        self._from_front = LineBuffer()
        self._generation = 0  # counts the fronts
        self._handshake: dict[str, dict[str, Any]] = {}
        self._open_requests: dict[str | int | None, str] = {}  # the method of each, by id

    def run(self) -> None:
        self._connect()
        from_client = LineBuffer()
        leave_at = None
        while leave_at is None or (self._open_requests and time.monotonic() < leave_at):
            service = [self._control.socket] if self._control else []
            sources: list[Any] = [*service, *([self._front] if self._front else []), *([] if leave_at else [0])]
            readable = select.select(sources, [], [], DRAIN_S / 10 if leave_at else None)[0]
            if self._front in readable:
                self._read_front()
            elif service and service[0] in readable:
                self._lose_service()
            elif 0 in readable:
                data = os.read(0, READ_BYTES)
                for line, is_oversized in from_client.feed(data or b"\n"):
                    self._refuse_oversized(line) if is_oversized else self._pass_to_front(line)
                if not data:
                    leave_at = time.monotonic() + DRAIN_S

    def _connect(self) -> socket.socket:
        deadline = time.monotonic() + RESTART_WAIT_S
        starts_before = Control.services_started
        while True:
            try:
                front = self._front = connect(self._home, Path(self._ask_for_front()))
                break
            except ServiceGone:
                self._close_control()
                if time.monotonic() > deadline or Control.services_started - starts_before >= RESTARTS_MAX:
                    raise
                time.sleep(0.05)
        self._generation += 1
        self._from_front = LineBuffer()
        return front

    def _ask_for_front(self) -> str:
        if self._control:
            return str(self._control.request("Reconnect")["front"])
        self._control = Control.starting(self._home)
        try:
            welcome = self._control.request("Hello", **self._hello)
        except ServiceError:
            self._close_control()
            raise
        self._hello |= {"session": welcome["session"], "settings": welcome["settings"]}
        return str(welcome["front"])

    def _reconnect(self) -> socket.socket:
        """A fresh front knows nothing, so it is told the handshake again."""
        front = self._connect()
        for method, message in self._handshake.items():
            front.sendall(_encode(message | {"id": _REPEATED_ID} if method == "initialize" else message))
            while method == "initialize" and not (answer := front.recv(READ_BYTES)).endswith(b"\n"):
                if not answer:
                    raise ConnectionResetError("the front ended during the handshake")
        return front

    def _pass_to_front(self, line: bytes) -> None:
        if not line.strip():
            return
        try:
            message = json.loads(line)
        except (ValueError, RecursionError) as error:
            _fail(None, PARSE_ERROR, f"The message is not valid JSON: {error}")
            return
        if not isinstance(message, dict) or not message.keys() & {"method", "result", "error"}:
            _fail(_id_of(message), INVALID_REQUEST, "The message is not a single JSON-RPC object with a method.")
            return
        method, request_id = str(message.get("method", "")), _id_of(message)
        if not method:
            self._pass_answer(message)
            return
        if method == "notifications/cancelled" and isinstance(params := message.get("params"), dict):
            self._open_requests.pop(_id_of(params, "requestId"), None)
        try:
            # Only a request is worth starting a service that the person may just have stopped.
            if front := self._front or (request_id is not None and self._reconnect()):
                front.sendall(line.removeprefix(b"\xef\xbb\xbf") + b"\n")
        except (OSError, ServiceError) as error:
            self._lose_front()
            if request_id is not None:
                _refuse(request_id, method, Refusal("ACTOR_CRASHED", f"Reins could not take this call: {error}"))
            return
        if request_id is not None:
            self._open_requests[request_id] = method
        if method in _HANDSHAKE:
            self._handshake[method] = message

    def _pass_answer(self, message: dict[str, Any]) -> None:
        """Each front numbers its requests from 1, so a late answer to an earlier front must not reach this one."""
        generation, _, own_id = str(message.get("id")).partition(":")
        if self._front and generation == str(self._generation) and own_id.isdecimal():
            try:
                self._front.sendall(_encode(message | {"id": int(own_id)}))
            except OSError:
                self._lose_front()

    def _refuse_oversized(self, ends: bytes) -> None:
        found = re.match(rb"\s*\{[^{]*?" + _ID, ends[:256]) or re.search(_ID + rb"[^{}]*\}\s*$", ends[-256:])
        request_id = json.loads(found[1]) if found else None
        problem = f"The message is over the limit of {MESSAGE_BYTES_MAX // 2**20} MiB. Send less."
        if request_id is not None and b'"tools/call"' in ends[:256] + ends[-256:]:
            _refuse(request_id, "tools/call", Refusal("INVALID_ARGUMENT", problem))
        else:
            _fail(request_id, INVALID_REQUEST, problem)

    def _read_front(self) -> None:
        assert self._front
        try:
            data = self._front.recv(READ_BYTES)
        except OSError:
            data = b""
        if not data:
            self._lose_front()
            return
        for line, _ in self._from_front.feed(data):
            message = json.loads(line)
            if "method" not in message:
                if self._open_requests.pop(message.get("id"), None) == "initialize" and "error" in message:
                    self._handshake.clear()  # a client that tried both protocol versions has chosen the other
            elif "id" in message:
                line = _encode(message | {"id": f"{self._generation}:{message['id']}"})[:-1]
            elif message["method"] == "notifications/cancelled":
                message["params"]["requestId"] = f"{self._generation}:{message['params']['requestId']}"
                line = _encode(message)[:-1]
            _write(line + b"\n")

    def _lose_front(self) -> None:
        if self._front:
            self._front.close()
            self._front = None
        for request_id, method in self._open_requests.items():
            _refuse(request_id, method, _CRASHED)
        if "initialize" in self._open_requests.values():
            self._handshake.clear()
        self._open_requests.clear()

    def _lose_service(self) -> None:
        """A service that is stopping keeps the front until this relay hangs up. After a crash the front just exits."""
        deadline = time.monotonic() + LAST_ANSWERS_S
        while self._front and self._open_requests:
            if not select.select([self._front], [], [], max(0, deadline - time.monotonic()))[0]:
                break
            self._read_front()
        self._close_control()
        self._lose_front()

    def _close_control(self) -> None:
        if self._control:
            self._control.close()
            self._control = None


def _id_of(message: Any, key: str = "id") -> str | int | None:
    request_id = message.get(key) if isinstance(message, dict) else None
    return request_id if type(request_id) in (str, int) else None


def _encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _refuse(request_id: str | int | None, method: str, refusal: Refusal) -> None:
    if method != "tools/call":
        _fail(request_id, INTERNAL_ERROR, refusal.message)
        return
    result = {"content": [{"type": "text", "text": refusal.to_json()}], "isError": True, "resultType": "complete"}
    _write(_encode({"jsonrpc": "2.0", "id": request_id, "result": result}))


def _fail(request_id: str | int | None, code: int, problem: str) -> None:
    _write(_encode({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": problem}}))


def _write(data: bytes) -> None:
    """While this blocks nothing more is read from either side, which is what bounds the memory."""
    rest = memoryview(data)
    try:
        while rest:
            signal.alarm(CLIENT_STALL_S)
            rest = rest[os.write(1, rest[:WRITE_BYTES]) :]
    except BrokenPipeError:
        sys.exit(0)
    finally:
        signal.alarm(0)


def _leave_stalled_client(home: Home) -> None:
    problem = f"reins: the client has read nothing for {CLIENT_STALL_S} s, so its session ends."
    with contextlib.suppress(OSError), home.open_log() as log:
        log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {os.getpid()} {problem}\n".encode())
    has_room = select.select([], [2], [], 0)[1]  # it may not be reading standard error either
    sys.exit(problem if has_room else 1)


def main(flags: list[str]) -> None:
    home = Home()
    signal.signal(signal.SIGALRM, lambda *_: _leave_stalled_client(home))
    os.set_blocking(1, True)
    Relay(home, flags).run()
