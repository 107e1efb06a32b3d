"""The scripts that are sent to the browser."""

import json
from pathlib import Path

_FOLDER = Path(__file__).parent
_PARTS = """dom news roles names unlabelled lines hosts watch sameness meaning changes pager markdown search aim fields
guards settle viewport developer api"""
_HOOK_PARTS = "hook/base hook/input hook/work hook/prompts hook/clipboard"
_SOURCE, _HOOK_SOURCE = (
    "".join((_FOLDER / f"{part}.js").read_text(encoding="utf-8") for part in parts.split())
    for parts in (_PARTS, _HOOK_PARTS)
)
START = 'globalThis[Symbol.for("reins")]'
WORLD_NAME = "reins"
SCRIPT = f'{START} = () => {{"use strict";\n{_SOURCE}\nreturn api;}};'  # defines it; nothing runs yet
EVENT_BINDING = "reinsTell"
_RESULT = (_FOLDER / "result.js").read_text(encoding="utf-8")
RESULT_FUNCTION = _RESULT[_RESULT.index("async function") :]


def hook_command(name: str, *value: object) -> str:
    """A script for a page's own world. It is false if the hook is there."""
    detail = json.dumps("\n".join([name, *map(json.dumps, value)]))
    return f'dispatchEvent(new CustomEvent("reins:ask", {{detail: {detail}, cancelable: true}}))'


def hook_script(*, is_private: bool, has_window: bool) -> str:
    settings = json.dumps({"isPrivate": is_private, "hasWindow": has_window})
    return f"if ({hook_command('present')}) ((settings) => {{\n{_HOOK_SOURCE}}})({settings});"
