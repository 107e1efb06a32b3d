"""Answers requests for grants, and takes the person's decisions. It denies whatever nothing allows."""

import contextlib
import os
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import msgspec
import trio

from ...protocol.errors import Refusal
from ...protocol.grants import describe
from ...protocol.home.paths import Home
from ...protocol.messages import broker
from ...protocol.messages.broker import Allow, Deny, GrantListing, Pending
from ...protocol.messages.common import SessionEnded, SessionInfo
from ...protocol.messages.worker import Approval, NeedGrant
from ...protocol.system.channel import Channel, Handler
from . import uploads
from .notify import notify
from .quarantine import Quarantine, move_out
from .session_grants import REQUEST_OPEN_S, Request, SessionGrants, denied
from .stored_grants import StoredGrants

# The rest of a call's time is left for the step that an approval allows.
WAIT_SHARE = 0.7
REPAIR_CHECK_S = 1  # so that the status stops naming a grants file that has been repaired


class Broker:
    def __init__(self, channel: Channel, home: Home, nursery: trio.Nursery) -> None:
        self._channel = channel
        self._home = home
        self._nursery = nursery
        self._sessions = SessionGrants()
        self._stored = StoredGrants(home.grants)
        self._quarantine = Quarantine(home.quarantine)
        self._settled_downloads: dict[str, dict[str, Path | None]] = {}  # by session; None: deleted
        self._wanting_help: set[str] = set()
        self._moving = trio.Lock()
        self._last_sent = GrantListing()
        self._change = trio.lowlevel.ParkingLot()

    async def handle(self, message: broker.Inbox) -> object:
        self._sessions.expire(time.time())
        try:
            match message:
                case broker.CheckGrant():
                    return await self._ask(message)
                case broker.DownloadArrived():
                    await self._receive(message)
                case broker.Alert(session=session, text=text):
                    self._wanting_help.add(session.id)
                    self._nursery.start_soon(self._notify, session, text, lambda: session.id in self._wanting_help)
                case broker.AlertEnded():
                    self._wanting_help.discard(message.session)
                case broker.SessionIdle():
                    self._sessions.end_grants(message.session)
                case SessionEnded():
                    self._wanting_help.discard(message.session)
                    self._sessions.end_session(message.session)
                    self._settled_downloads.pop(message.session, None)
                case Allow() | Deny():
                    return await self._decide(message)
                case broker.Revoke():
                    return self._revoke(message.id)
                case broker.ListGrants():
                    return self._listing()
        finally:
            self._changed()
        return None

    async def watch_expiry(self) -> None:
        self._changed()
        while True:
            next_expiry = self._sessions.expire(time.time())
            wait_s = max(0, next_expiry - time.time()) if next_expiry else float("inf")
            with trio.move_on_after(min(wait_s, REPAIR_CHECK_S) if self._stored.problem else wait_s) as timer:
                await self._change.park()
            if timer.cancelled_caught:
                self._sessions.expire(time.time())
                self._changed()

    def _listing(self) -> GrantListing:
        pending = [each.pending for each in self._sessions.waiting()]
        pending += [each.pending for each in self._quarantine.waiting.values()]
        grants = (*self._stored.live(), *self._sessions.live())
        return GrantListing(tuple(pending), grants, self._stored.problem)

    def _pending(self, request_id: str) -> Pending | None:
        return next((each for each in self._listing().pending if each.id == request_id), None)

    def _changed(self) -> None:
        listing = self._listing()
        if listing != self._last_sent:
            self._last_sent = listing
            self._channel.tell(listing)
        self._change.unpark_all()

    async def _ask(self, ask: broker.CheckGrant) -> Approval:
        session = ask.session
        need = msgspec.structs.replace(ask.need, paths=uploads.resolve(ask.need.paths, session.cwd))
        action = describe(need.grant, need.scope)
        if session.settings.grants.of(need.grant) == "deny":
            raise Refusal("GRANT_DENIED", f'You may not {action}: the setting grants.{need.grant} is "deny".')
        check = self._check_download if need.download else self._check_request
        if need.download in self._quarantine.waiting:
            self._quarantine.propose(need.download, need.paths)
        shown_id = None
        with trio.move_on_after(max(0, ask.expires_at - time.monotonic()) * WAIT_SHARE):
            while isinstance(found := check(session, need), Pending):
                if found.id != shown_id:
                    shown_id = found.id
                    self._changed()
                    self._channel.tell(broker.CallWaiting(session.id, need.call, found))
                joined = self._sessions.requests.get(found.id)
                await self._change.park()
                if joined and isinstance(joined.answer, Refusal):  # a denial answers every call that waits for it
                    self._sessions.requests.pop(found.id, None)
                    raise joined.answer
            return found
        raise Refusal(
            "GRANT_PENDING", f"The person has been asked whether you may {action}. Repeat the call to keep waiting."
        )

    def _check_request(self, session: SessionInfo, need: NeedGrant) -> Approval | Pending:
        request = self._sessions.find(session.id, need)
        if request and request.answer is not None:
            del self._sessions.requests[request.pending.id]  # an answer serves one call
            if isinstance(request.answer, Refusal):
                raise request.answer
            return request.answer
        if need.grant == "upload" and uploads.is_approved_ahead(need.paths, session, self._home):
            return Approval(uploads.check_readable(need.paths))
        if need.is_allowed_by(session.settings.grants) or self._is_covered(session.id, need):
            return Approval()
        if request is None:
            _refuse_if_unattended(session, need)
            request = self._sessions.open(session, need, time.time())
            self._announce(session, request.pending)
        return request.pending

    def _is_covered(self, session: str, need: NeedGrant) -> bool:
        return not need.always_ask and (
            self._sessions.covers(session, need.grant, need.scope) or self._stored.covers(need.grant, need.scope)
        )

    def _check_download(self, session: SessionInfo, need: NeedGrant) -> Approval | Pending:
        if need.download in (settled := self._settled_downloads.get(session.id, {})):
            if path := settled[need.download]:
                return Approval((str(path),))
            raise denied(need)
        download = self._quarantine.waiting.get(need.download)
        if download is None or download.pending.session != session.id:
            raise Refusal("INVALID_ARGUMENT", "That download is no longer in quarantine. Ask the person where it went.")
        _refuse_if_unattended(session, need)
        return download.pending

    async def _receive(self, arrived: broker.DownloadArrived) -> None:
        session, download = arrived.session, arrived.download.download
        settings = session.settings
        pending = self._quarantine.add(download, arrived.download.origin, session.id)
        if settings.grants.download == "deny":
            await self._settle_download(download, None)
        elif settings.download_dir or settings.grants.download == "allow":
            await self._settle_download(download, os.path.join(settings.download_dir or pending.paths[0], ""))
        elif not settings.unattended:
            self._announce(session, pending)

    async def _settle_download(self, key: str, destination: str | None) -> Path | None:
        async with self._moving:
            download = self._quarantine.waiting.get(key)
            if download is None:
                raise Refusal("INVALID_ARGUMENT", "That download has just been dealt with.")
            with trio.CancelScope(shield=True):
                path = await trio.to_thread.run_sync(move_out, download.file, destination) if destination else None
            self._settled_downloads.setdefault(download.pending.session, {})[key] = path
            self._quarantine.remove(key)
            return path

    async def _decide(self, answer: Allow | Deny) -> str:
        pending = self._pending(answer.id)
        if pending is None:
            raise Refusal("INVALID_ARGUMENT", f"No request {answer.id} is waiting; it was answered or has expired.")
        if isinstance(answer, Allow):
            _check_answer(answer, pending)
        if download := self._quarantine.find(answer.id):
            destination = os.path.expanduser((answer.paths or pending.paths)[0]) if isinstance(answer, Allow) else None
            path = await self._settle_download(download, destination)
            return f"Saved the download as {path}." if path else f"Deleted the download from {pending.scope}."
        request = self._sessions.requests[answer.id]
        if isinstance(answer, Deny):
            request.answer = denied(request.need)
            return f"Denied: {pending.description}."
        return self._allow(request, answer)

    def _allow(self, request: Request, allow: Allow) -> str:
        pending = request.pending
        if allow.span == "once":
            request.answer = Approval(uploads.check_readable(uploads.resolve(allow.paths, "/") or pending.paths))
            return f"Allowed once: {pending.description}."
        grants = tuple(dict.fromkeys((pending.grant, *allow.also)))
        if allow.span == "always":
            self._stored.give(grants, pending.scope)
        else:
            self._sessions.give(request, grants, time.time())
        for other in self._sessions.waiting():
            if self._is_covered(other.pending.session, other.need):
                del self._sessions.requests[other.pending.id]
        lasts = "always" if allow.span == "always" else "for this session"
        return f"Allowed {lasts}: {', '.join(grants)} for {pending.scope}."

    def _revoke(self, grant_id: str) -> str:
        given = next((each for each in self._listing().grants if each.id == grant_id), None)
        if given is None:
            message = self._stored.problem or f"No grant {grant_id} is live; see `reins grants`."
            raise Refusal("INVALID_ARGUMENT", message)
        (self._stored if given.span == "always" else self._sessions).revoke(grant_id)
        return f"Revoked: {given.grant} for {given.scope}."

    def _announce(self, session: SessionInfo, pending: Pending) -> None:
        text = f"The agent wants to {pending.description}."
        self._nursery.start_soon(self._notify, session, text, lambda: self._pending(pending.id))

    async def _notify(self, session: SessionInfo, text: str, is_open: Callable[[], object]) -> None:
        with trio.move_on_after(REQUEST_OPEN_S):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(notify, session.environ, text, lambda: self._channel.ask(broker.OpenConsole(), str))
                while is_open():
                    await self._change.park()
                nursery.cancel_scope.cancel()


def _refuse_if_unattended(session: SessionInfo, need: NeedGrant) -> None:
    if not session.settings.unattended:
        return
    if need.always_ask:
        remedy = "No setting allows this ahead"
    elif need.grant == "download":
        remedy = "The setting download_dir would allow it"
    elif need.grant == "upload" and need.paths:
        remedy = "The setting upload_dirs would allow it"
    else:
        remedy = f'The setting grants.{need.grant} = "allow" would allow it'
    action = describe(need.grant, need.scope)
    raise Refusal("GRANT_DENIED", f"Nobody can be asked whether you may {action}, as this run is unattended. {remedy}.")


def _check_answer(allow: Allow, pending: Pending) -> None:
    problem = None
    if allow.span not in pending.spans:
        problem = "it can only be allowed once"
    elif unrelated := set(allow.also) - {pending.grant, *pending.relatives}:
        problem = f"it cannot also give {', '.join(sorted(unrelated))}"
    elif allow.also and allow.span == "once":
        problem = "related grants need an approval for the session or for always"
    elif allow.paths and not pending.paths:
        problem = "it has no path to replace"
    elif pending.grant == "download" and len(allow.paths) > 1:
        problem = "a download has one destination"
    elif not all(os.path.isabs(os.path.expanduser(path)) for path in allow.paths):
        problem = "a path must be absolute"
    if problem:
        raise Refusal("INVALID_ARGUMENT", f"Request {pending.id} is still waiting: {problem}.")


@contextlib.asynccontextmanager
async def start(channel: Channel) -> AsyncIterator[Handler]:
    async with trio.open_nursery() as nursery:
        actor = Broker(channel, Home(), nursery)
        nursery.start_soon(actor.watch_expiry)
        yield actor.handle
        nursery.cancel_scope.cancel()
