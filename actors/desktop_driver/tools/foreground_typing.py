"""Typing with the real keyboard, a piece at a time, and saying how far it got when it cannot finish."""

import trio

from ....protocol.errors import Refusal
from ....protocol.tools.desktop import Type
from ..calls.call import DesktopCall
from ..common import keys
from ..common.backend import ANSWER_S, Frozen, Node
from ..common.roles import FIELDS
from ..common.settling import await_validation

# A stop, or the person's input, takes effect between two pieces.
PIECE_CHARS = 40


async def press_text(call: DesktopCall, tool: Type, node: Node | None) -> None:
    typed = unconfirmed = 0
    reserve_s = min(ANSWER_S, call.remaining_s / 4)

    def progress() -> str:
        doubt = f", and up to {unconfirmed} more may have been" * bool(unconfirmed and call.outcome == "uncertain")
        return f"{typed} of {len(tool.text)} characters were typed{doubt}." + " Enter was not pressed." * tool.submit

    try:
        await _place_caret(call, tool, node)
        while piece := tool.text[typed : typed + PIECE_CHARS]:
            if call.remaining_s < reserve_s:
                raise call.too_slow()
            async with call.sending_input(foreground=True):
                unconfirmed = len(piece)
                typed += await call.backend.type(call.window, piece)
                unconfirmed = 0
        if tool.submit:
            await await_validation(call.window)
            await _press(call, keys.Chord("enter"))
    except Refusal as refusal:
        if isinstance(refusal, Frozen):
            call.outcome = "uncertain"
        if call.outcome == "not_delivered":
            raise
        raise Refusal(refusal.code, f"{refusal.message} {progress()}", call.outcome) from None
    except trio.Cancelled:
        if call.halted and call.outcome != "not_delivered":
            call.halted = Refusal(call.halted.code, f"{call.halted.message} {progress()}")
        raise


async def _place_caret(call: DesktopCall, tool: Type, node: Node | None) -> None:
    if node:
        async with call.sending_input(foreground=True):
            await call.backend.click(call.window, node, "left", 1, True)
    is_field = not node or node.role in FIELDS
    chords = [keys.SELECT_ALL] if tool.clear and is_field else [keys.GO_TO_END] if node and is_field else []
    for chord in chords + [keys.Chord("delete")] * (tool.clear and not tool.text):
        await _press(call, chord)


async def _press(call: DesktopCall, chord: keys.Chord) -> None:
    async with call.sending_input(foreground=True):
        await call.backend.press(call.window, chord, True)
