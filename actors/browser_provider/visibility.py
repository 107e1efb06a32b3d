"""Which tabs the agent may be told about. In a browser with the person's logins, a title or an address needs `site`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from ...protocol.errors import Refusal
from ...protocol.observations import (
    Observation,
    Remark,
)
from ...protocol.urls import Origin
from .engine.quoting import address
from .engine.tab import Tab
from .safety.fence import Fence
from .safety.policy import origin_in


def without_site(refusal: Refusal, url: str, stand_in: str) -> Refusal:
    def hide(text: str) -> str:
        return text.replace(address(url), stand_in).replace(str(origin_in(url)), stand_in)

    items = refusal.observation.items if refusal.observation else []
    items = [replace(item, text=hide(item.text)) if isinstance(item, Remark) else item for item in items]
    return Refusal(refusal.code, hide(refusal.message), refusal.outcome, Observation(items))


class Visibility:
    def __init__(self, fence: Fence) -> None:
        self.granted: frozenset[str] = frozenset()  # origins that have `site` for this session or for always
        self._fence = fence
        self._admitted: dict[Tab, set[Origin]] = {}  # for the running call only, as by an approval for once

    def watch(self, tab: Tab) -> None:
        tab.hides = lambda url: self._hides(tab, url)

    def note_admitted(self, tab: Tab, origin: Origin) -> None:
        self._admitted.get(tab, set()).add(origin)

    @asynccontextmanager
    async def during_call(self, tab: Tab) -> AsyncIterator[None]:
        """An error, even the one that refuses the grant, does not say where a hidden tab is."""
        self._admitted[tab] = set()
        try:
            yield
        except Refusal as refusal:
            if self._hides(tab, tab.url):
                raise without_site(refusal, tab.url, f"the site in tab {tab.id}") from None
            raise
        finally:
            del self._admitted[tab]

    def _hides(self, tab: Tab, url: str) -> bool:
        policy = self._fence.policy
        origin = origin_in(url) if policy.is_personal else None
        if origin is None or not policy.needs_site(origin) or origin in self._admitted.get(tab, ()):
            return False
        detour = self._fence.detours.get(tab)
        if detour and detour.origin == origin and detour.has_sign_in and str(detour.starter) in self.granted:
            return False
        return str(origin) not in self.granted
