"""Writes docs/tools.md from the tool table."""

import json
from pathlib import Path

import msgspec

from reins.protocol.tools import TOOLS, describe

PAGE = Path(__file__).parents[2] / "docs" / "tools.md"
EFFECTS = {"read": "Only reads.", "change": "Changes state, but destroys nothing.", "act": "Acts."}
HEAD = """\
# Tools

Generated from the tool table by `./dev docs`. A `*` marks a required parameter. Numbers, booleans and arrays are also
accepted as strings. [browser.md](browser.md) explains replies, and [errors.md](errors.md) errors.
"""


def _type(schema):
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if schema.get("type") == "array":
        return f"list of {_type(schema['items'])}"
    if "properties" in schema:
        required = schema.get("required", ())
        return "{" + ", ".join(f"`{name}`" + "*" * (name in required) for name in schema["properties"]) + "}"
    return schema.get("type", "any")


def _limits(kind):
    if hasattr(kind, "types"):
        return [limit for inner in kind.types for limit in _limits(inner)]
    if isinstance(kind, msgspec.inspect.Metadata):
        return _limits(kind.type)
    unit = "characters" if isinstance(kind, msgspec.inspect.StrType) else "items"
    bounds = {"ge": "from {}", "gt": "above {}", "le": "up to {}", "max_length": f"up to {{}} {unit}"}
    return [text.format(getattr(kind, name)) for name, text in bounds.items() if getattr(kind, name, None) is not None]


def _section(tool):
    listed = describe(tool)
    schema = listed["inputSchema"]
    listed_when = f" Listed when `{tool.needs_env}` is set." if tool.needs_env else ""
    yield f"\n## {tool.tool}\n\n{listed['description']}\n\n{EFFECTS[tool.effect]} Grant: `{tool.grant}`.{listed_when}\n"
    if schema["properties"]:
        yield "\n| Parameter | Type | Notes |\n|---|---|---|\n"
    for field in msgspec.inspect.type_info(tool).fields:
        inner = schema["properties"][field.encode_name]
        has_default = field.default not in (msgspec.NODEFAULT, None, "", (), [])
        notes = [
            inner.get("description"),
            has_default and f"default `{json.dumps(field.default)}`",
            *_limits(field.type),
        ]
        cell = "; ".join(filter(None, notes)).replace("|", "\\|")
        yield f"| `{field.encode_name}`{'*' * field.required} | {_type(inner)} | {cell} |\n"


def render():
    return HEAD + "".join(part for tool in TOOLS.values() for part in _section(tool))


if __name__ == "__main__":
    PAGE.write_text(render())
