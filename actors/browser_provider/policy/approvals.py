"""The origins that have the `site` grant, as of the last time that a call needed it for each."""

from ....protocol.errors import Refusal
from ....protocol.urls import Origin
from ...runtime.calls import Call
from .origins import Policy
from .resolver import Resolver


class Approvals:
    """An approval that was given for a public name does not follow that name to a private address."""

    def __init__(self, policy: Policy, resolver: Resolver) -> None:
        self._policy = policy
        self._resolver = resolver
        self._origins: set[Origin] = set()
        self._was_private: dict[Origin, bool] = {}  # when it was last approved

    def __contains__(self, origin: Origin) -> bool:
        return origin in self._origins and not self._has_turned_private(origin)

    def discard(self, origin: Origin) -> None:
        self._origins.discard(origin)

    async def require(self, call: Call, origin: Origin) -> None:
        policy = self._policy
        is_known, is_private = policy.networks.of(origin.host) is not None, policy.is_private(origin)
        detail = "This name leads to a private-network address." * (is_private and policy.needs_lookup(origin))
        try:
            await call.require("site", str(origin), detail=detail, always_ask=self._has_turned_private(origin))
        except Refusal:
            self.discard(origin)
            raise
        if not is_known:
            await self._resolver.look_up(origin.host)
            is_private = policy.is_private(origin)
        self._origins.add(origin)
        self._was_private[origin] = is_private

    def _has_turned_private(self, origin: Origin) -> bool:
        return self._was_private.get(origin) is False and self._policy.is_private(origin)
