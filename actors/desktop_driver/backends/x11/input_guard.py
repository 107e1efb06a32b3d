"""Keeps the agent's actions from taking the person's keys, focus and pointer.

During an action their keys come to Reins first. Each is passed on with the server grabbed, once the focus is in their
window and no menu of the agent's is open, so nothing can come between the check and the key. Foreground input is sent
with the server grabbed too, after the opposite check.
"""

import contextlib
import math
from collections.abc import AsyncIterator, Iterator

import trio
from Xlib import X
from Xlib.error import XError
from Xlib.ext import ge, xinput

from .....protocol.errors import Refusal
from ...common.backend import Window
from .activity import Activity
from .focus import Focus, PersonsFocus
from .keyboards import Keyboards
from .pointer import Pointer
from .popups import Popups
from .screen import Screen

PAUSE_S = 1  # foreground input begins only once the person has been idle for this long
WATCH_S = 10  # after an action, for the windows and menus that come late
LATE_WINDOW_S = 1  # from creating a window to taking the focus
TYPING_GAP_S = 0.3  # keyboards are released only in a pause, when no new key can overtake a held one
MENU_SHOW_S = 0.5  # from taking a grab to showing the menu
MENU_CLOSE_S = 2
MENU_KEPT_S = 60
POLL_S = 0.05


class InputGuard:
    """It has a connection of its own, `screen`: while the server is grabbed, any other would wait for ever."""

    def __init__(self, screen: Screen, *, holds_keys: bool) -> None:
        self._main_screen = screen
        self.screen = Screen(screen.environ)
        self._display = self.screen.display
        self._holds_keys = holds_keys
        self._keyboards = Keyboards(self.screen)
        self._activity = Activity(self.screen)
        self.pointer = Pointer(self.screen, self._activity)
        self._focus = PersonsFocus(self.screen)
        self._popups = Popups(self.screen)
        self._started = trio.lowlevel.ParkingLot()
        self._actions = 0
        self._pids: set[int] = set()  # the agent's applications
        self._old_windows: set[int] = set()
        self._watch_until: float | None = None
        self._hold_until = -math.inf
        self._grabbed_at: float | None = None
        self._is_persons_grab = False
        self._has_closed_menu = False
        # The window that foreground input has, since when, and until when it may keep a menu open between calls.
        self._foreground: Window | None = None
        self._foreground_since = 0.0
        self._keep_menu_until = 0.0

    async def run(self) -> None:
        with contextlib.suppress(ConnectionError, Screen.Lost), contextlib.closing(self._display):
            try:
                while True:
                    if self._watch_until is None:
                        await self._started.park()
                    with trio.move_on_after(0 if self._display.pending_events() else POLL_S):
                        await trio.lowlevel.wait_readable(self._display.fileno())
                    self._update()
            except trio.Cancelled:
                self._foreground = None
                await self._await_menus()
                self._stop_watching()
                with self.screen.server_grabbed():
                    self._read_events()
                    self._keyboards.pass_on()  # while they are grabbed, so that a Shift that is down stays down
                    self._keyboards.ungrab()
                    self._read_events()
                    self._keyboards.pass_on()
                self._display.sync()
                raise

    @contextlib.asynccontextmanager
    async def acting(self, pids: set[int]) -> AsyncIterator[None]:
        """Wrap an action on these processes, up to its reply."""
        self._update()
        is_new = self._watch_until is None
        if is_new:
            self._start_watching()
        if not self._actions:
            self._old_windows = set(self.screen.get(self.screen.root.id, "_NET_CLIENT_LIST"))
            self._focus.returns.clear()
            self._has_closed_menu = self.pointer.has_moved = False
        if not self._pids >= pids:
            self._pids |= pids
            self._popups.note_owners(self._pids)
        if is_new and self._popups.is_keyboard_grabbed():  # from before the action, so no key waits for it
            self._grabbed_at, self._is_persons_grab = -math.inf, self._is_person_in_agents_application()
        self._actions += 1
        try:
            self._update()
            yield
        finally:
            self._actions -= 1
            now = trio.current_time()
            self._watch_until = now + WATCH_S
            if self._keep_menu_until == math.inf and not self._actions:
                self._keep_menu_until = now + MENU_KEPT_S
            await self._await_menus()

    async def has_closed_menu(self) -> bool:
        """Whether this action has opened a menu that could not stay open."""
        await self._await_menus()
        return self._has_closed_menu

    async def _await_menus(self) -> None:
        """Return once the menus that should close have, or it is no use waiting."""
        with trio.CancelScope(shield=True):
            while self._update():
                await trio.sleep(POLL_S / 10)

    async def await_pause(self, window: Window, limit_s: float) -> None:
        with trio.move_on_after(limit_s):
            while self._activity.idle_s() < PAUSE_S or self._is_grabbed_by_another(window):
                await trio.sleep(POLL_S)
            return
        raise Refusal(
            "DESKTOP_BUSY",
            "The person is using the keyboard or mouse, or has a menu or screen lock up, so nothing was sent. "
            "Work in the background, or try again later.",
        )

    async def start_foreground(self, window: Window) -> None:
        """Give this window the focus until the action ends or the person does anything."""
        if self._foreground and self._foreground.pid != window.pid:
            self._foreground = None
            await self._await_menus()
        self._foreground, self._foreground_since, self._keep_menu_until = window, trio.current_time(), math.inf
        await self._main_screen.activate(window)

    def check(self, window: Window, *, is_keys: bool = False) -> None:
        """Refuse unless foreground input may go on."""
        self._read_events()
        if not self._foreground:
            raise Refusal(
                "DESKTOP_BUSY", "The person used the keyboard or mouse, so input stopped. Observe the window."
            )
        has_focus = self.screen.has_focus(window) if is_keys else self._focus.is_in(window.pid)
        if not has_focus or self._is_grabbed_by_another(window):
            raise Refusal("COVERED", "The focus moved to another window, so input stopped. Observe the window.")

    @contextlib.contextmanager
    def sending(self) -> Iterator[None]:
        """Wrap a check and the input that depends on it. Nothing inside may wait, or use another connection."""
        with self.screen.server_grabbed(), self._own_input():
            yield

    def _start_watching(self) -> None:
        self._watch_until = math.inf
        self.screen.root.change_attributes(event_mask=X.SubstructureNotifyMask | X.PropertyChangeMask)
        self._activity.listen(True)
        self._focus.adopt()
        self.pointer.refresh()
        if self._holds_keys:
            self._keyboards.find()
        self._started.unpark()

    def _stop_watching(self) -> None:
        self._watch_until = self._grabbed_at = None
        self._pids.clear()
        self._popups.note_owners(self._pids)
        self.screen.root.change_attributes(event_mask=0)
        self._activity.listen(False)
        self._display.flush()

    def _update(self) -> bool:
        """Handle events, and restore the person's input where needed. Returns whether a menu is still closing."""
        if self._watch_until is None:
            return False
        self._read_events()
        now, keyboards, window, until = trio.current_time(), self._keyboards, self._foreground, self._keep_menu_until
        if window and until != math.inf and (now > until or not self._has_menu_open(window)):
            self._foreground = None
        if self._foreground:
            keyboards.grab()
            return False
        if self._actions or now < self._hold_until or keyboards.has_keys:
            keyboards.grab()
        else:
            keyboards.ungrab()
            self._read_events()
        is_closing = False
        has_grab = self._grabbed_at is not None or self._has_grab()
        if self._foreground_since or has_grab or keyboards.has_keys or self._focus.has_moved():
            with self.screen.server_grabbed():
                self._read_events()
                self._focus.keep(self._is_taken)
                self._foreground_since = 0  # the focus is judged once more after foreground input, moved or not
                is_closing = self._close_menus()
                if not is_closing:
                    keyboards.pass_on()
        self.pointer.put_back()
        if not (self._actions or is_closing or keyboards.is_busy) and now > self._watch_until:
            self._stop_watching()
        return is_closing

    def _is_taken(self, new: Focus, chosen: Focus) -> bool:
        """Whether the focus moved because of the agent, and not the person."""
        # After foreground input the pointer is over that window because we left it there.
        is_pointed_at = not self._foreground_since and self.pointer.has_moved and self.pointer.frame() == new.frame
        if new.window in self._old_windows and is_pointed_at:
            return False  # the focus follows their mouse
        if new.pid == chosen.pid:
            return new.pid in self._pids and not self._activity.has_commanded
        is_opened = bool(self._actions) and new.window not in self._old_windows
        return (new.pid in self._pids or is_opened) and not self._activity.has_switched

    def _is_person_in_agents_application(self) -> bool:
        return bool(self._focus.chosen and self._focus.chosen.pid in self._pids)

    def _is_grabbed_by_another(self, window: Window) -> bool:
        return self._popups.is_keyboard_grabbed() and not self._popups.of({window.pid})

    def _has_grab(self) -> bool:
        popups = self._popups
        return popups.is_keyboard_grabbed() or (popups.is_pointer_grabbed() and not self._activity.is_button_down())

    def _has_menu_open(self, window: Window) -> bool:
        return self._has_grab() and bool(self._popups.of({window.pid}))

    def _close_menus(self) -> bool:
        """Close the agent's menus. Returns whether the person's keys must wait for that."""
        if not self._has_grab():
            self._grabbed_at = None
            return False
        now = trio.current_time()
        if self._grabbed_at is None:
            self._grabbed_at = now
            self._popups.reset()
            self._is_persons_grab = self._is_person_in_agents_application() and self._activity.has_commanded
        if self._is_persons_grab:
            return False
        if menus := self._popups.of(self._pids):
            with self._own_input():
                self._popups.close(menus[-1])
            self._has_closed_menu = True
        return now < self._grabbed_at + (MENU_CLOSE_S if menus else 0 if self._activity.has_commanded else MENU_SHOW_S)

    def _read_events(self, is_own: bool = False) -> None:
        """Handle every pending event. Anything that the person did ends foreground input."""
        self.pointer.refresh()
        while self._display.pending_events():
            event = self._display.next_event()
            if event.type == ge.GenericEventCode and event.evtype in (xinput.KeyPress, xinput.KeyRelease):
                self._keyboards.take(event)
                self._hold_for(TYPING_GAP_S)
                self._activity.note_use()
            elif event.type == ge.GenericEventCode and not is_own:
                if self._activity.take(event) and self._is_pointing_elsewhere():
                    self._activity.note_switch()
            elif event.type == X.ClientMessage and self.screen.is_pagers_request(event):
                self._activity.note_switch()
            elif event.type == X.CreateNotify and not event.override:
                with contextlib.suppress(XError):
                    if self.screen.pid(event.window.id) in self._pids:
                        self._hold_for(LATE_WINDOW_S)
        if self._activity.used_at > self._foreground_since:
            self._foreground = None

    def _hold_for(self, seconds: float) -> None:
        self._hold_until = max(self._hold_until, trio.current_time() + seconds)

    def _is_pointing_elsewhere(self) -> bool:
        """Whether the person has put the pointer outside their window."""
        return self.pointer.frame() not in (None, self._focus.chosen and self._focus.chosen.frame)

    @contextlib.contextmanager
    def _own_input(self) -> Iterator[None]:
        self._read_events()
        with self._keyboards.attached():
            yield
        self._read_events(is_own=True)
        self._activity.note_own_input()
