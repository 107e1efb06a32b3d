"""Why no host is connected, and what the person can do about it."""

from ...protocol.errors import Refusal
from ...protocol.home.pairing import Pairing
from ...protocol.messages.link import IssueTicket
from .handshake import Reason
from .host_messages import LINK_VERSION

NAMES = {"chrome": "The Reins extension", "electron": "The Electron host"}
COMMANDS = {"chrome": "reins extension", "electron": "reins extension --electron FOLDER"}
REMEDIES = {"chrome": "open Chrome and check that the extension is on", "electron": "start the app"}


def diagnose(
    wanted: IssueTicket, pairing: Pairing | None, refused: tuple[Reason, int] | None, gone_s: float | None
) -> Refusal:
    """`refused` is a host that was just refused, with its version; `gone_s` is how long ago a paired one left."""
    name, command, remedy = NAMES[wanted.host], COMMANDS[wanted.host], REMEDIES[wanted.host]
    reason, version = refused or (None, LINK_VERSION)
    if reason == "version":
        problem = f"{name} speaks link version {version}, but this service speaks version {LINK_VERSION}"
        advice = f"run `{command}` and reload it"
    elif reason == "unpaired":
        problem, advice = f"{name} is running but is not paired with this service", f"run `{command}` and reload it"
    elif pairing is None:
        problem, advice = f"{name} has not been set up", f"run `{command}`"
    elif gone_s is not None:
        message = f"{name} was disconnected {gone_s:.0f} s ago and has not come back. Ask the person to {remedy}."
        return Refusal("BRIDGE_DISCONNECT", message)
    elif pairing.port != wanted.port:
        problem = f"{name} is absent: it was paired for port {pairing.port}, and link_port is {wanted.port}"
        advice = f"run `{command} --link-port {wanted.port}`"
    else:
        problem, advice = f"{name} is absent: nothing has connected to 127.0.0.1:{wanted.port}", remedy
    return Refusal("EXTENSION_NOT_CONNECTED", f"{problem}. Ask the person to {advice}.")
