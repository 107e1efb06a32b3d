"""Moving the pointer for foreground input, and remembering where the person had it."""

from Xlib import X

from .activity import Activity
from .screen import Screen

Position = tuple[int, int]


class Pointer:
    def __init__(self, screen: Screen, activity: Activity) -> None:
        self._screen = screen
        self._activity = activity
        self._ours: Position | None = None  # where we left it, until it is put back
        self._persons: Position = (0, 0)
        self.has_moved = False  # by the person, since this was last cleared

    def refresh(self) -> None:
        """Notice whether the person has moved it. The server's answer also comes after every earlier event."""
        position = self._position()
        if position != (self._ours or self._persons):
            if self._ours:
                self._activity.note_use()
            self._ours, self._persons, self.has_moved = None, position, True

    def move(self, x: int, y: int) -> None:
        self._screen.display.xtest_fake_input(X.MotionNotify, x=x, y=y)
        self._ours = self._position()
        self._activity.note_own_input()

    def put_back(self) -> None:
        """Not during a drag, which would then end in the person's window."""
        if self._ours and not self._activity.is_button_down():
            self.move(*self._persons)
            self._ours = None

    def frame(self) -> int | None:
        """The window frame that the person points at: 0 for none, and None while the pointer is where we put it."""
        under = self._screen.root.query_pointer().child
        return None if self._ours else under.id if under else 0

    def _position(self) -> Position:
        pointer = self._screen.root.query_pointer()
        return pointer.root_x, pointer.root_y
