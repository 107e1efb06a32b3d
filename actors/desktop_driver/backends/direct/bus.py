"""D-Bus calls in bulk: ask any number of questions, then gather the answers in one round trip."""

import itertools
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import trio
from jeepney import DBusAddress, Endianness, MessageType, new_method_call
from jeepney.auth import BEGIN, AuthenticationError, Authenticator
from jeepney.bus import get_bus
from jeepney.low_level import parse_signature

from ...common.backend import ANSWER_S, Frozen

Address = tuple[str, str]  # a connection's name, and an object's path


class Method(NamedTuple):
    interface: str
    member: str
    signature: str = ""
    default: Any = None  # the answer of an object that refuses, or is gone
    arguments: tuple[str, ...] = ()  # if they are always the same


GET_PROPERTY = Method("org.freedesktop.DBus.Properties", "Get", "ss")
SET_PROPERTY = Method("org.freedesktop.DBus.Properties", "Set", "ssv")
DAEMON: Address = ("org.freedesktop.DBus", "/org/freedesktop/DBus")

_FIXED_HEADER_BYTES = 16
_REPLY_SERIAL, _SIGNATURE = 5, 8


class BusLost(Exception):
    pass


@dataclass(slots=True)
class Answer:
    value: Any  # set by `Bus.gather`


def _serialise(address: Address, method: Method, arguments: tuple[Any, ...]) -> bytes:
    target = DBusAddress(address[1], address[0], method.interface)
    message = new_method_call(target, method.member, method.signature or None, method.arguments or arguments)
    return bytes(message.serialise(serial=1))


# Each reading of a window asks the same questions again.
_serialise_question = lru_cache(maxsize=32_768)(_serialise)


@cache
def _body_type(signature: bytes) -> Any:
    return parse_signature(list(f"({signature.decode()})"))


class Bus:
    """For one task at a time. Cancelling loses no bytes, and late answers are dropped."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._socket = trio.socket.socket(trio.socket.AF_UNIX)
        self._serials = itertools.count(1)
        self._unsent = bytearray()
        self._received = bytearray()
        self._awaited: dict[int, Answer] = {}

    @classmethod
    async def open(cls, address: str, *, is_peer: bool = False) -> "Bus":
        bus = cls(address)
        try:
            with trio.move_on_after(ANSWER_S):
                await bus._authenticate()
                if not is_peer:
                    await bus.call(DAEMON, Method(DAEMON[0], "Hello"))
                return bus
            raise Frozen
        except BaseException as error:
            bus.close()
            if isinstance(error, OSError | RuntimeError | ValueError | AuthenticationError):
                raise BusLost(str(error)) from None
            raise

    async def _authenticate(self) -> None:
        await self._socket.connect(get_bus(self.address))
        authenticator = Authenticator()
        for line in authenticator:
            await self._socket.send(line)
            authenticator.feed(await self._socket.recv(1024) or b"closed\r\n")
        self._unsent += BEGIN

    def close(self) -> None:
        self._socket.close()

    def tell(self, address: Address, method: Method, *arguments: Any) -> None:
        """Its answer is not awaited. The answer to a later question shows that it has been handled."""
        self._queue(_serialise(address, method, arguments))

    def ask(self, address: Address, method: Method, *arguments: Any) -> Answer:
        answer = Answer(method.default)
        if address[0]:  # Qt's reference to nothing has no name
            self._awaited[self._queue(_serialise_question(address, method, arguments))] = answer
        return answer

    async def call(self, address: Address, method: Method, *arguments: Any) -> Any:
        return (await self.gather([self.ask(address, method, *arguments)]))[0]

    def _queue(self, message: bytes) -> int:
        serial = next(self._serials)
        self._unsent += message[:8] + serial.to_bytes(4, "little") + message[12:]
        return serial

    async def gather(self, answers: Sequence[Answer] = ()) -> list[Any]:
        """Await every answer so far, and return the values of these."""
        try:
            with trio.move_on_after(ANSWER_S) as silence:
                while self._unsent:
                    del self._unsent[: await self._socket.send(self._unsent)]
                while self._awaited:
                    if not (data := await self._socket.recv(1 << 18)):
                        raise BusLost("it closed the connection")
                    self._received += data
                    waiting = len(self._awaited)
                    self._take_answers()
                    if len(self._awaited) < waiting:
                        silence.relative_deadline = ANSWER_S
                return [answer.value for answer in answers]
            raise Frozen
        except OSError as error:
            raise BusLost(str(error)) from None
        finally:
            self._awaited.clear()

    def _take_answers(self) -> None:
        data, start = self._received, 0
        while len(data) - start >= _FIXED_HEADER_BYTES:
            order = "<" if data[start] == ord("l") else ">"
            body_bytes, _, field_bytes = struct.unpack_from(f"{order}III", data, start + 4)
            fields = start + _FIXED_HEADER_BYTES
            body = fields + (field_bytes + 7 & ~7)
            if body + body_bytes > len(data):
                break
            serial, signature = _reply_fields(data[fields : fields + field_bytes], order)
            answer = self._awaited.pop(serial, None)
            if answer and signature and data[start + 1] == MessageType.method_return.value:
                endianness = Endianness.little if order == "<" else Endianness.big
                values, _ = _body_type(signature).parse_data(bytes(data[body : body + body_bytes]), 0, endianness)
                answer.value = values[0][1] if signature == b"v" else values[0] if len(values) == 1 else values
            start = body + body_bytes
        del data[:start]


def _reply_fields(fields: bytearray, order: str) -> tuple[int, bytes]:
    """The two header fields that matter. A general parser would spend most of a window's reading time here."""
    serial, signature, at = 0, b"", 0
    while at < len(fields):
        code, kind = fields[at], fields[at + 2]
        if kind == ord("g"):
            size = fields[at + 4]
            signature = bytes(fields[at + 5 : at + 5 + size]) if code == _SIGNATURE else signature
            at += 6 + size
        else:
            (number,) = struct.unpack_from(f"{order}I", fields, at + 4)
            serial = number if code == _REPLY_SERIAL else serial
            at += 8 if kind == ord("u") else 9 + number
        at = at + 7 & ~7
    return serial, signature
