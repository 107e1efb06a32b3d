"""The person's commands, whether they come from the command line, the console, the extension or an MCP client."""

from dataclasses import dataclass

import trio

from ...protocol.errors import Refusal
from ...protocol.messages.broker import Allow, Deny, OpenConsole, Revoke
from ...protocol.messages.control import AwaitHost, Command, Resume, Stop, Takeover
from .broker import Broker
from .console import Console
from .holds import Holds
from .journal import Journal
from .link import Link

DEADLINE_S = 30


@dataclass
class Commands:
    _journal: Journal
    _broker: Broker
    _holds: Holds
    _link: Link
    _console: Console

    async def run(self, command: Command | OpenConsole | AwaitHost) -> str:
        """Carry it out, and say what happened."""
        with trio.move_on_after(DEADLINE_S):
            match command:
                case Stop():
                    return self._holds.hold("stop", command.session)
                case Takeover():
                    return self._holds.hold("takeover", command.session)
                case Resume():
                    return await self._holds.resume(command.session, command.keep_login)
                case Allow() | Deny() | Revoke():
                    said = await self._broker.ask(command, str)
                    self._journal.append("control", "", type(command).__name__.lower(), summary=said)
                    return said
                case AwaitHost():
                    return await self._link.await_host(command)
                case OpenConsole():
                    return await self._console.url()
        raise Refusal("TIMEOUT", f"The service got no answer from its actor within {DEADLINE_S} s. Try again.")
