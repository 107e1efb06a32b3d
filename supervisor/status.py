"""The status that the socket, the command line and the console all show."""

import os
from typing import TYPE_CHECKING

from ..protocol import states
from ..protocol.messages.control import ActorStatus, SessionStatus, Status
from ..protocol.version import VERSION

if TYPE_CHECKING:
    from .service import Service


def describe(service: "Service") -> Status:
    return Status(
        pid=os.getpid(),
        version=VERSION,
        socket=str(service.home.status_socket),
        warm=service.pool.is_warm,
        hold=service.memory.stored.hold,
        actors=tuple(
            ActorStatus(
                actor.kind, actor.pid, actor.session.id if actor.session else None, actor.restarts, actor.is_spare
            )
            for actor in service.pool.actors
            if actor.pid and actor.is_alive
        ),
        sessions=tuple(
            SessionStatus(
                id=session.id,
                client=session.client,
                state=states.shown(session.state),
                backend=session.info.settings.backend,
                cwd=session.info.cwd,
                connected=session.relay is not None,
                started_at=session.started_at,
                running=tuple(flight.tool for flight in session.flights.values()),
                place=session.place,
                help=session.help,
                desktop=service.workers.lessee is session,
            )
            for session in service.sessions.values()
        ),
        pending=service.listing.pending,
        grants=service.listing.grants,
        problems=tuple(filter(None, (service.journal.problem, service.memory.problem, service.listing.problem))),
    )
