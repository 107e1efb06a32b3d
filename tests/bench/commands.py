"""Every `reins` command, from its start to its exit, with a session open."""

import json
import re
from collections import defaultdict
from contextlib import closing, suppress
from statistics import median

import trio

from reins.supervisor.cli.main import COMMANDS
from tests.support import catalogue
from tests.support.backends import free_port
from tests.support.decision_model import DecisionModel

from .entry import entered
from .figures import REINS, Figure, Wrong, stopwatch
from .own import Reins
from .pages import RaceSite
from .processes import quiet

ROWS = ("status", "commands")
REPEATS = 3
STATUS_MS_MAX = 150

# Arguments, and what the output must hold.
PLAIN = {
    "--version": "reins",
    "status --json": '"sessions"',
    "log": "navigate",
    "grants": "No request",
    "doctor": "browser",
    "console --no-open": "http://",
    "setup cursor": "Set Reins up",
    "setup cursor --remove": "Removed",
    "extension --no-wait": "extension",
    "secret list": "No secret",
    "profile list": "No login",
    "stop": "Stopped",
    "resume": "Resumed",
    "takeover": "Took over",
}


class Terminal:
    def __init__(self, who):
        self.who = who
        self.samples = defaultdict(list)
        self.wrong = {}

    def time(self, command, showing, *more):
        with stopwatch(self.samples[command]):
            ran = self.who.service.cli(*command.split(), *more, person=True, check=False, env=self.who.environ)
        if ran.returncode or not re.search(showing, ran.stdout):
            self.wrong[command] = (ran.stdout + ran.stderr)[-300:]

    async def answer_requests(self):
        service = self.who.service

        async def ask():
            with suppress(Wrong):
                await self.who.call("browser_eval_js", expression="1")

        async def answer(command, showing):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(ask)
                self.time(command, showing, (await service.pending())["id"])

        await answer("allow --session", "Allowed")
        self.time("revoke", "Revoked", service.status()["grants"][0]["id"])
        await answer("deny", "Denied")


async def run(bench):
    if Reins not in entered(bench):
        return
    with closing(RaceSite()) as site, closing(Reins(bench.folder())) as who:
        who.environ["REINS_LINK_PORT"] = str(free_port())
        terminal = Terminal(who)
        await who.ready()
        async with who.session():
            await who.open(site.url("/orders"))
            await who.at_rest()
            await quiet(who.pids())
            for _ in range(bench.repeats(3 * REPEATS)):
                terminal.time("status", "SESSION")
            if bench.wants("commands"):
                await terminal.answer_requests()  # once, because a refusal lasts
                for _ in range(bench.repeats(REPEATS)):
                    for command, showing in PLAIN.items():
                        terminal.time(command, showing)
                    who.service.command("Resume")
        if bench.wants("commands"):
            terminal.time("service stop", "has stopped")
            terminal.time("service start", "is running")
            terminal.time("demo --headless", "Checked by")
            with closing(DecisionModel()) as model:
                who.environ |= model.environ | {"REINS_GRANTS_DECIDE": "allow", "REINS_HEADLESS": "true"}
                (task := who.folder / "task.json").write_text(json.dumps(catalogue.records(site, 180, 0)[0]))
                await who.at_rest()
                terminal.time("run", '"status": "done"', task)
    for command, samples in terminal.samples.items():
        wrong = {REINS: terminal.wrong[command]} if command in terminal.wrong else {}
        values = {} if wrong else {REINS: median(samples)}
        key = "status" if command == "status" else "commands"
        figure = Figure("Commands", key, f"reins {command}", "ms", values, wrong=wrong, details={REINS: samples})
        bench.add(figure.at_most(STATUS_MS_MAX) if key == "status" else figure)
    if bench.wants("commands"):
        # `reins mcp` is in the rows that start a session.
        for name in sorted(COMMANDS.keys() - {command.split()[0] for command in terminal.samples} - {"mcp"}):
            bench.add(Figure("Commands", "commands", f"reins {name} (not timed)", "ms", {}))
