"""Tools that the front performs itself, as a series of ordinary calls."""

from collections.abc import Awaitable, Callable
from typing import Any

from ....protocol.observations import Observation
from ....protocol.tools.base import Tool
from ....protocol.tools.jev import JevRun
from ....protocol.tools.session import Batch
from ..client_call import ClientCall
from .batch import run_batch


async def _run_jev(call: ClientCall, tool: JevRun) -> Observation:
    from .jev.runs import run_jev  # most sessions never need its memory

    return await run_jev(call, tool)


PROGRAMS: dict[type[Tool], Callable[[ClientCall, Any], Awaitable[Observation]]] = {Batch: run_batch, JevRun: _run_jev}
