"""Chooses the command, and imports only that one, so that `reins mcp` and `reins status` start fast."""

import importlib
import sys

from ...protocol.errors import Refusal
from ...protocol.version import VERSION
from ..client import ServiceError

# Name: module, and a line of help.
COMMANDS = {
    "mcp": ("mcp", "serve one MCP client on standard input and output"),
    "demo": ("demo", "watch an MCP client complete a task in a real browser"),
    "doctor": ("doctor", "check this machine; --fix installs a browser"),
    "setup": ("setup", "add Reins to an MCP client; --remove undoes it"),
    "console": ("console", "open the live console in your browser"),
    "status": ("status", "show sessions, actors and waiting requests"),
    "log": ("log", "show the journal of steps and their outcomes"),
    "stop": ("holds", "stop one session, or all of them"),
    "takeover": ("holds", "take over the browser of one session, or of all"),
    "resume": ("holds", "let the agent go on"),
    "grants": ("grants", "list waiting requests and live grants"),
    "allow": ("grants", "approve a request"),
    "deny": ("grants", "refuse a request"),
    "revoke": ("grants", "end a grant"),
    "extension": ("extension", "install and pair the extension for your own Chrome"),
    "run": ("run", "hand the goal in a task file to the Jev decision model"),
    "secret": ("secret", "keep a password that the agent can type but not read"),
    "profile": ("profile", "list or delete kept logins"),
    "service": ("service", "start, stop or run the service"),
}


def main() -> None:
    try:
        _dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        sys.stderr.close()  # or Python complains again while it flushes standard output
        sys.exit(0)
    except (ServiceError, Refusal, OSError) as error:
        from .terminal import printable

        sys.exit(f"reins: {printable(str(error))}")


def _dispatch(arguments: list[str]) -> None:
    name, *rest = arguments or ["--help"]
    if name == "mcp" and not {"-h", "--help"} & set(rest):
        from .. import relay

        relay.main(rest)
        return
    if name in ("--version", "-V"):
        print(f"reins {VERSION}")
        return
    if name not in COMMANDS:
        lines = "\n".join(f"  {command:<10} {summary}" for command, (_, summary) in COMMANDS.items())
        usage = (
            f"usage: reins COMMAND [--help]\n\nA browser and a desktop for AI agents, under your control.\n\n{lines}"
        )
        if name in ("-h", "--help", "help"):
            print(usage)
            return
        sys.exit(f"reins: there is no command {name!r}\n{usage}")

    import argparse

    module_name, summary = COMMANDS[name]
    module = importlib.import_module(f".{module_name}", __package__)
    parser = argparse.ArgumentParser(prog=f"reins {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    module.run(name, parser, rest)
