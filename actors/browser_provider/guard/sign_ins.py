"""An approval of an origin covers the sign-in page that it redirects to, but not every page that it redirects to."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ....protocol.urls import Origin
from ..driver.interception import PausedRequest
from ..driver.page import Page
from ..policy.approvals import Approvals
from ..policy.origins import Policy

HOPS_KEPT_MAX = 200


@dataclass
class _Redirect:
    starter: Origin  # the approved origin at which the redirects began
    origin: Origin
    has_sign_in: bool = False


class SignInRedirects:
    def __init__(self, policy: Policy, approved: Approvals) -> None:
        self._policy = policy
        self._approved = approved
        self._redirects: dict[Page, _Redirect] = {}
        self._starters: dict[str, Origin] = {}  # by paused request

    def forget(self, page: Page) -> None:
        self._redirects.pop(page, None)

    def starter(self, page: Page, origin: Origin) -> Origin | None:
        """The approved origin whose sign-in page the tab was sent to, if that is known to be at `origin`."""
        found = self._redirects.get(page)
        return found.starter if found and found.origin == origin and found.has_sign_in else None

    async def examine(self, page: Page, origin: Origin, asks_to_sign_in: Callable[[], Awaitable[bool]]) -> None:
        """If the tab was redirected to this origin, find out whether its page is a sign-in."""
        found = self._redirects.get(page)
        if found and found.origin == origin and not (found.has_sign_in or page.dialog or page.navigation.pending):
            found.has_sign_in = await asks_to_sign_in()

    def lets_through(self, page: Page, request: PausedRequest, origin: Origin) -> bool:
        """Whether an approved origin has redirected the tab here."""
        starter = self._starters.pop(request.redirected_from, None)
        if earlier := self.starter(page, origin):
            self.note_hop(request, earlier)  # the next step of the same sign-in
            return True
        self.forget(page)
        if origin in self._approved:
            self.note_hop(request, origin)
            return False
        if starter is None or starter not in self._approved:
            return False
        if self._policy.is_private(origin) and not self._policy.is_private(starter):
            return False
        self.note_hop(request, starter)
        self._redirects[page] = _Redirect(starter, origin)
        return True

    def note_hop(self, request: PausedRequest, starter: Origin) -> None:
        self._starters[request.id] = starter
        if len(self._starters) > HOPS_KEPT_MAX:
            del self._starters[next(iter(self._starters))]
