"""The status that the socket, the command line and the console all show."""

import os

from ...protocol import states
from ...protocol.home.paths import Home
from ...protocol.messages.control import ActorStatus, SessionStatus, Status
from ...protocol.version import VERSION
from .broker import Broker
from .journal import Journal
from .processes.spawner import Spawner
from .session import Sessions
from .state_store import StateStore
from .workers import Workers


def current_status(
    home: Home,
    spawner: Spawner,
    sessions: Sessions,
    store: StateStore,
    journal: Journal,
    broker: Broker,
    workers: Workers,
) -> Status:
    return Status(
        pid=os.getpid(),
        version=VERSION,
        socket=str(home.status_socket),
        warm=spawner.is_warm,
        hold=store.stored.hold,
        actors=tuple(
            ActorStatus(actor.kind, actor.pid, actor.session_id, actor.restarts, actor.is_spare)
            for actor in spawner.actors
            if actor.pid and actor.is_alive
        ),
        sessions=tuple(
            SessionStatus(
                id=session.id,
                client=session.client,
                state=states.display_name(session.state),
                backend=session.info.settings.backend,
                cwd=session.info.cwd,
                connected=session.relay is not None,
                started_at=session.started_at,
                running=tuple(call.tool for call in session.calls.values()),
                place=session.place,
                help=session.help,
                desktop=workers.desktop_user is session,
            )
            for session in sessions.values()
        ),
        pending=broker.listing.pending,
        grants=broker.listing.grants,
        problems=tuple(filter(None, (journal.problem, store.problem, broker.listing.problem))),
    )
