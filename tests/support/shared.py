"""Keeps one MCP session open across tests, because a session with a browser takes seconds to start."""

from contextlib import ExitStack
from functools import partial

import trio
from anyio.from_thread import start_blocking_portal

from .service import Agent


class _ClientInAnotherThread:
    def __init__(self, portal, client):
        self._portal = portal
        self._client = client

    def __getattr__(self, name):
        async def call(*arguments, **options):
            work = partial(getattr(self._client, name), *arguments, **options)
            future = await trio.to_thread.run_sync(self._portal.start_task_soon, work)
            try:
                return await trio.to_thread.run_sync(future.result, abandon_on_cancel=True)
            finally:
                future.cancel()

        return call


class SharedSession(ExitStack):
    """For fixtures wider than one test: `with SharedSession(reins.connect(…)) as agent: yield agent`."""

    def __init__(self, connection):
        super().__init__()
        self._connection = connection

    def __enter__(self):
        portal = self.enter_context(start_blocking_portal("trio"))
        agent = self.enter_context(portal.wrap_async_context_manager(self._connection))
        return Agent(_ClientInAnotherThread(portal, agent.client), agent.name)
