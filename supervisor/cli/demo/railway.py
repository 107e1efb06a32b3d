"""The demo's web site. Fares, free seats and the ticket are drawn on each run, so the client has to read the page."""

import json
import random
import secrets
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

ORIGIN, DESTINATION, PASSENGER = "Oslo", "Bergen", "Demo Passenger"
BODY_BYTES_MAX = 4096

_TIMETABLE = (
    ("R41", "06:25", "13:03"),
    ("R43", "08:25", "15:10"),
    ("R45", "12:03", "18:52"),
    ("R47", "16:25", "23:09"),
)


class Railway(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=Path(__file__).with_name("page")))
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.fares = dict(zip((train for train, _, _ in _TIMETABLE), random.sample(range(29, 99), 4), strict=True))
        seats = [f"{row}{letter}" for row in range(1, 6) for letter in "ABCD"]
        self.seats = dict.fromkeys(seats, True) | dict.fromkeys(random.sample(seats, 8), False)  # seat: is it free
        self.ticket = secrets.token_hex(3).upper()
        self.bookings: list[Any] = []

    def offer(self) -> dict[str, Any]:
        trains = [
            {"train": train, "leaves": leaves, "arrives": arrives, "fare": self.fares[train]}
            for train, leaves, arrives in _TIMETABLE
        ]
        return {"trains": trains, "seats": self.seats}

    def fault(self, ticket_seen: str) -> str | None:
        """What is wrong with the result of the task, going only by what this server was sent."""
        if len(self.bookings) != 1:
            return f"it got {len(self.bookings)} bookings, not one"
        booking = self.bookings[0]
        cheapest = min(self.fares, key=self.fares.__getitem__)
        for name, wanted in {"from": ORIGIN, "to": DESTINATION, "train": cheapest, "passenger": PASSENGER}.items():
            if booking.get(name) != wanted:
                return f"the booking's {name!r} is {booking.get(name)!r}, not {wanted!r}"
        seat = booking.get("seat", "")
        if not self.seats.get(seat) or seat[-1] not in "AD":
            return f"{seat!r} is not a free window seat"
        return None if ticket_seen == self.ticket else f"the client read ticket {ticket_seen!r}, not {self.ticket!r}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that closes drops its connections. Any other failure shows as a failed task."""


class _Handler(SimpleHTTPRequestHandler):
    server: Railway

    def do_GET(self) -> None:
        if self.path == "/trains":
            self._send_json(self.server.offer())
        else:
            super().do_GET()

    def do_POST(self) -> None:
        size = min(int(self.headers["Content-Length"]), BODY_BYTES_MAX)
        self.server.bookings.append(json.loads(self.rfile.read(size)))
        self._send_json({"ticket": self.server.ticket})

    def _send_json(self, value: object) -> None:
        content = json.dumps(value).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass
