"""Observations for tests, written as the lines that they are rendered to."""

import json
import re

from reins.protocol.observations import FrameOrigin, Line, Observation, TabHeader

_STRING = r'"(?:[^"\\]|\\.)*"'
_LINE = re.compile(rf"([a-z]+) ({_STRING})(?: \[ref=(\w+)\])?(?: = ({_STRING}))?(.*)")


def _item(text):
    if text.startswith("! from "):
        return FrameOrigin(text.removeprefix("! from ").removesuffix(":"))
    role, name, ref, value, states = _LINE.fullmatch(text).groups("")
    return Line(role, json.loads(name), ref, json.loads(value or '""'), tuple(states.split()))


def shop_with(lines):
    return Observation([_item(text) for text in lines], TabHeader(1, "Shop", "https://shop.test/"))
