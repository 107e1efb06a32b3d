"""Builds the service from its parts, runs it, and shuts it down in order."""

import logging
import resource
import signal
from functools import partial

import trio

from ...protocol.home.paths import Home
from .admission import Admission
from .broker import Broker
from .changes import ChangeSignal
from .console import Console
from .holds import Holds
from .journal import Journal
from .lifecycle import Lifecycle
from .link import Link
from .processes.resources import clear_leftovers
from .processes.spawner import Spawner
from .routing import Router
from .session import Sessions
from .sockets import ControlSocket, listen, stream_status
from .state_store import StateStore
from .status import current_status
from .workers import Workers, needs_spare

DESCRIPTORS_WANTED = 4096


def run(home: Home, on_demand: bool) -> None:
    logging.basicConfig(format="%(asctime)s %(process)d %(name)s: %(message)s")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < DESCRIPTORS_WANTED:  # macOS starts with 256
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(DESCRIPTORS_WANTED, hard), hard))
    trio.run(_serve, home, on_demand)


async def _serve(home: Home, on_demand: bool) -> None:
    async with trio.open_nursery() as nursery:
        sessions: Sessions = {}
        changes = ChangeSignal()
        stopping = trio.Event()
        store = StateStore(home.state)
        journal = Journal(home.journal, changes)
        # The router is built last, which is before any actor can send a message.
        spawner = Spawner(home, nursery, changes, partial(needs_spare, sessions), lambda *sent: router.route(*sent))
        broker = Broker(spawner, sessions, changes, stopping)
        workers = Workers(spawner, sessions, store, broker)
        holds = Holds(nursery, sessions, changes, stopping, store, journal, broker, workers)
        status = partial(current_status, home, spawner, sessions, store, journal, broker, workers)
        link = Link(spawner, home, sessions, changes, stopping, broker, workers.forbid_port)
        console = Console(spawner, sessions, changes, status, workers.forbid_port)
        lifecycle = Lifecycle(home, spawner, sessions, changes, stopping, store, workers, broker, link.actor, on_demand)
        admission = Admission(nursery, stopping, journal, broker, workers, holds)
        router: Router = Router(sessions, store, journal, broker, holds, link, console, admission)
        control = ControlSocket(nursery, sessions, stopping, broker, lifecycle, router)

        await nursery.start(_stop_on_signal, stopping)
        clear_leftovers(home)
        await nursery.start(listen, home.status_socket, partial(stream_status, changes, status))
        await nursery.start(listen, home.control_socket, control.serve)
        spawner.start_spares()
        nursery.start_soon(broker.start)
        nursery.start_soon(link.start_if_paired)
        nursery.start_soon(lifecycle.expire_periodically)

        await stopping.wait()
        await lifecycle.end_all_sessions()
        await spawner.close()
        nursery.cancel_scope.cancel()


async def _stop_on_signal(stopping: trio.Event, task_status: trio.TaskStatus[None]) -> None:
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        task_status.started()
        async for _ in signals:
            stopping.set()
