"""Flat JSON schemas for tools, and leniency towards the ways clients spell arguments."""

import json
from functools import cache
from typing import Any

import msgspec

from .base import Tool

# Prefixes of keywords. Validation still enforces these; in the list they would only cost the model tokens.
_UNLISTED = ("title", "pattern", "min", "max", "exclusive")


@cache
def input_schema(tool: type[Tool]) -> dict[str, Any]:
    whole = msgspec.json.schema(tool)
    schema = _flatten(whole, whole.pop("$defs"))
    schema.pop("description", None)
    return schema


def _flatten(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Inline every `$ref` and optional `anyOf`, which some model APIs refuse."""
    node = dict(node)
    if "anyOf" in node:
        (only,) = (option for option in node.pop("anyOf") if option.get("type") != "null")
        return _flatten(only | node, definitions)
    if "$ref" in node:
        return _flatten(definitions[node.pop("$ref").rpartition("/")[2]] | node, definitions)
    if "enum" in node:
        node["type"] = "string" if isinstance(node["enum"][0], str) else "integer"
    if "properties" in node:
        node["properties"] = {name: _flatten(inner, definitions) for name, inner in node["properties"].items()}
    if node.get("type") == "array":
        node["items"] = _flatten(node.get("items", {}), definitions)
    for key in ("default", "required", "additionalProperties"):
        if not node.get(key):
            node.pop(key, None)
    return {key: value for key, value in node.items() if not key.startswith(_UNLISTED)}


def coerce(value: Any, schema: dict[str, Any]) -> Any:
    """Accept arrays and objects sent as JSON text, numbers sent for text, and null for "left out"."""
    kind = schema.get("type")
    if kind in ("array", "object") and isinstance(value, str):
        try:
            parsed = json.loads(value)
        except (ValueError, RecursionError):
            parsed = value
        value = parsed if isinstance(parsed, list | dict) else [value] if kind == "array" else value
    if kind == "string" and isinstance(value, bool | int | float):
        return json.dumps(value)
    if kind == "array" and isinstance(value, list):
        return [coerce(item, schema["items"]) for item in value]
    if "properties" in schema and isinstance(value, dict):
        return {key: coerce(item, schema["properties"].get(key, {})) for key, item in value.items() if item is not None}
    return value
