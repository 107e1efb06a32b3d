"""The tool table. Schemas, validation, dispatch and the reference page all derive from it."""

import difflib
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import msgspec

from ..errors import Refusal
from . import desktop, developer, jev, page, session, transfers
from .base import Tool
from .schema import coerce, input_schema


def collect(*families: ModuleType) -> dict[str, type[Tool]]:
    tools = {}
    for family in families:
        for member in vars(family).values():
            if isinstance(member, type) and issubclass(member, Tool) and "tool" in vars(member):
                for required in ("grant", "effect", "performer"):
                    if not hasattr(member, required):
                        raise TypeError(f"{member.tool} declares no {required}")
                tools[member.tool] = member
    return tools


TOOLS = collect(page, transfers, developer, desktop, session, jev)


def describe(tool: type[Tool]) -> dict[str, Any]:
    """The tool's entry in `tools/list`."""
    hints = {"readOnlyHint": tool.effect == "read", "destructiveHint": tool.effect == "act"}
    description = " ".join((tool.__doc__ or "").split())
    return {"name": tool.tool, "description": description, "inputSchema": input_schema(tool), "annotations": hints}


def parse(name: str, arguments: Mapping[str, Any]) -> Tool:
    if name not in TOOLS:
        close = difflib.get_close_matches(name[:64], TOOLS, n=1)
        hint = f"Did you mean {close[0]}?" if close else "Use one from the tool list."
        raise Refusal("INVALID_ARGUMENT", f"There is no tool {name[:64]!r}. {hint}")
    schema = input_schema(TOOLS[name])
    try:
        return msgspec.convert(coerce(dict(arguments), schema), TOOLS[name], strict=False)
    except msgspec.ValidationError as error:
        problem = str(error)[:300]
        parameters = schema["properties"]
        choices = parameters.get(problem.rpartition("$.")[2].rstrip("`"), {}).get("enum")
        hint = f"Use one of: {', '.join(map(str, choices))}" if choices else f"It takes: {', '.join(parameters)}"
        raise Refusal("INVALID_ARGUMENT", f"{name}: {problem}. {hint}.") from None
