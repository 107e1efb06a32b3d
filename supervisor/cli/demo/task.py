"""The task, with a script in the place of a model. It knows the page only from Reins's replies."""

import json
import re
import time
from typing import Any

import trio
from mcp import Client

from .railway import DESTINATION, ORIGIN, PASSENGER

GOAL = f"book a window seat on the cheapest train from {ORIGIN} to {DESTINATION}"
LINES_SHOWN = 3


class Failed(Exception):
    """Its text is for the person."""


class Agent:
    def __init__(self, client: Client, pause_s: float) -> None:
        self.steps = 0
        self.total_ms = 0.0
        self.total_bytes = 0
        self._client = client
        self._pause_s = pause_s

    async def step(self, purpose: str, tool: str, **arguments: Any) -> str:
        started = time.perf_counter()
        result = await self._client.call_tool(tool, arguments)
        elapsed_ms = (time.perf_counter() - started) * 1000
        reply = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error:
            raise Failed(f"{tool}: {json.loads(reply)['message']}")
        size = len(reply.encode())
        self.steps += 1
        self.total_ms += elapsed_ms
        self.total_bytes += size
        print(f"{self.steps}. {purpose:<35} {tool:<17} {elapsed_ms:5.0f} ms {size:5} bytes")
        lines = [line for line in reply.splitlines()[1:] if not line.startswith("- ")]
        for line in lines[:LINES_SHOWN]:
            print(f"     {line}")
        print(f"     (and {len(lines) - LINES_SHOWN} more)\n" if len(lines) > LINES_SHOWN else "", flush=True)
        await trio.sleep(self._pause_s)
        return reply


def _all(pattern: str, reply: str) -> list[Any]:
    if found := re.findall(pattern, reply):
        return found
    raise Failed(f"the page did not show what the script needs ({pattern}):\n{reply}")


def _ref(label: str, reply: str) -> str:
    return str(_all(rf"{label} \[ref=(\w+)\]", reply)[0])


async def book(agent: Agent, url: str) -> str:
    """The ticket's code, as the page shows it."""
    page = await agent.step("Start a browser and open the site", "browser_navigate", url=url)
    route = {'combobox "From"': ORIGIN, 'combobox "To"': DESTINATION}
    fields = [{"ref": _ref(label, page), "value": value} for label, value in route.items()]
    await agent.step(f"Choose {ORIGIN} to {DESTINATION}", "browser_fill_form", fields=fields)
    trains = await agent.step("Search", "browser_click", ref=_ref('button "Search"', page))

    offers = _all(r'button "Choose (\w+) for €(\d+)" \[ref=(\w+)\]', trains)
    train, fare, ref = min(offers, key=lambda offer: int(offer[1]))
    seats = await agent.step(f"Take the cheapest: {train}, €{fare}", "browser_click", ref=ref)

    seat, ref = _all(r'radio "(\w+), window" \[ref=(\w+)\](?! disabled)', seats)[0]
    await agent.step(f"Take a free window seat: {seat}", "browser_click", ref=ref)
    await agent.step("Name the passenger", "browser_type", ref=_ref('textbox "Passenger"', seats), text=PASSENGER)
    ticket = await agent.step("Book", "browser_click", ref=_ref('button "Book"', seats))
    return str(_all(r"Ticket ([0-9A-F]{6})", ticket)[0])
