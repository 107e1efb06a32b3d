"""Which tabs the agent may be told about. In a browser with the person's logins, a title or an address needs `site`."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from ....protocol.errors import Refusal
from ....protocol.observations import Observation, Remark
from ....protocol.urls import Origin
from ..driver.page import Page
from ..policy.origins import origin_in
from ..policy.shown_text import address
from .network import NetworkGuard


def without_site(refusal: Refusal, url: str, stand_in: str) -> Refusal:
    def hide(text: str) -> str:
        return text.replace(address(url), stand_in).replace(str(origin_in(url)), stand_in)

    items = refusal.observation.items if refusal.observation else []
    items = [replace(item, text=hide(item.text)) if isinstance(item, Remark) else item for item in items]
    return Refusal(refusal.code, hide(refusal.message), refusal.outcome, Observation(items))


class Visibility:
    def __init__(self, guard: NetworkGuard) -> None:
        self.granted: frozenset[str] = frozenset()  # origins that have `site` for this session or for always
        self._guard = guard
        self._allowed: dict[Page, set[Origin]] = {}  # for the running call only, as by an approval for once

    def note_allowed(self, page: Page, origin: Origin) -> None:
        self._allowed.get(page, set()).add(origin)

    @contextmanager
    def during_call(self, page: Page, tab_id: int) -> Iterator[None]:
        """An error, even the one that refuses the grant, does not say where a hidden tab is."""
        self._allowed[page] = set()
        try:
            yield
        except Refusal as refusal:
            if self.hides(page, page.url):
                raise without_site(refusal, page.url, f"the site in tab {tab_id}") from None
            raise
        finally:
            del self._allowed[page]

    def hides(self, page: Page, url: str) -> bool:
        """Whether the agent must not learn that this tab is, or was, at this URL."""
        policy = self._guard.policy
        origin = origin_in(url) if policy.is_personal else None
        if origin is None or not policy.needs_site(origin) or origin in self._allowed.get(page, ()):
            return False
        starter = self._guard.sign_ins.starter(page, origin)
        return str(origin) not in self.granted and not (starter and str(starter) in self.granted)
