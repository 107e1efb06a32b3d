"""What a model has: the page tools and their replies, read by the grammar in docs/browser.md."""

import json
import re
from dataclasses import dataclass

from tests.support.service import LINE

_CURSOR = re.compile(r'^… .*cursor="(\w+)"', re.MULTILINE)
_TOOLS = {
    "click",
    "drag",
    "fill_form",
    "find",
    "hover",
    "navigate",
    "press_key",
    "scroll",
    "select",
    "snapshot",
    "type",
}


@dataclass
class Line:
    mark: str
    role: str
    name: str
    ref: str | None
    value: str
    states: list


class Reply:
    """`lines` are those that the reply shows as being on the page, so not those that it says have gone."""

    def __init__(self, text):
        self.text = text
        said = [_parse(line) for line in text.split("\n") if not line.startswith(("! ", "… ")) and not _is_header(line)]
        self.lines = [line for line in said if line.mark != "-"]

    def all(self, role=None, name=None):
        """Lines by role, and by exact name or compiled pattern."""
        fits = name.search if isinstance(name, re.Pattern) else lambda found: name in (None, found)
        return [line for line in self.lines if role in (None, line.role) and fits(line.name)]

    def first(self, role=None, name=None):
        found = self.all(role, name)
        assert found, f"no {role or 'line'} {name!r} in:\n{self.text}"
        return found[0]

    def after(self, line):
        return self.lines[next(index for index, each in enumerate(self.lines) if each is line) + 1 :]

    def read(self, pattern):
        """The groups of a pattern in the page's words."""
        found = re.search(pattern, " ".join(line.name for line in self.lines))
        assert found, f"no {pattern!r} in:\n{self.text}"
        return found.groups()


def _is_header(line):
    return re.match(r"tab \d+ · ", line)


def _parse(line):
    found = LINE.fullmatch(line)
    assert found, f"outside the documented grammar: {line}"
    mark, role, name, ref, value, states = found.groups()
    return Line(mark or "", role, json.loads(name), ref, json.loads(value or '""'), states.split())


class User:
    """`await user.click(line, double=True)`: the line stands for its ref. No tool here can run a script."""

    def __init__(self, agent):
        self._agent = agent
        self.transcript = []

    def __getattr__(self, tool):
        if tool not in _TOOLS:
            raise AttributeError(tool)

        async def call(line=None, /, **arguments):
            if line:
                assert line.ref, f"{line} has no ref"
                arguments["ref"] = line.ref
            answer = await self._agent.call(tool, **arguments)
            self.transcript.append(f">>> {tool} {arguments}\n{answer.text}")
            assert answer.error is None, self.transcript[-1]
            return Reply(answer.text)

        return call

    async def fill(self, *pairs, **arguments):
        return await self.fill_form(fields=[{"ref": line.ref, "value": value} for line, value in pairs], **arguments)

    async def whole(self, reply):
        """This snapshot and all that its cursors lead to."""
        texts = [reply.text]
        while cursor := _CURSOR.search(texts[-1]):
            texts.append((await self.snapshot(cursor=cursor[1])).text)
        return Reply("\n".join(texts))
