"""The scripts that are sent to the browser, linked from this folder's ES modules so that no Node toolchain is needed.

Linking joins the modules in one scope, in the order in which a browser would run them. It refuses whatever would then
mean something else.
"""

import json
import os
import re
from pathlib import Path

_FOLDER = Path(__file__).parent
_COMMENT_LINES = re.compile(r"\n *(?://.*|/\*[^*]*(?:\*(?!/)[^*]*)*\*/(?=\n))")
_IMPORT = re.compile(r'\nimport (?:\{([\w\s,]*)\} from )?"(\.[\w./-]+)";')
_DECLARATION = re.compile(r"\n(export )?(?:const|let|class|function|async function) ([\w$]+)")
_UNSUPPORTED = re.compile(r"\n((?:import|export|var|await|(?:const|let|(?:async )?function)(?! [\w$]))\b.*)")
_DYNAMIC_IMPORT = re.compile(r"import(?:\(|\.meta)")


class LinkError(Exception):
    pass


def link(entry: Path) -> str:
    """One classic script from a module and all that it imports. It must be run in strict mode."""
    bodies: dict[Path, str] = {}
    exports: dict[Path, set[str]] = {}
    declared_in: dict[str, Path] = {}

    def add(path: Path, importers: list[Path]) -> None:
        if path in importers:
            raise LinkError(f"import circle: {' -> '.join(one.name for one in [*importers, path])}")
        if path in bodies:
            return
        source = _COMMENT_LINES.sub("", "\n" + path.read_text(encoding="utf-8"))
        body = _DECLARATION.sub(lambda found: found[0].replace("export ", "", 1), _IMPORT.sub("", source))
        _check_syntax(path, body)
        for names, relative in _IMPORT.findall(source):
            imported = Path(os.path.normpath(path.parent / relative))
            add(imported, [*importers, path])
            if missing := {name.strip() for name in names.split(",")} - exports[imported] - {""}:
                raise LinkError(f"{path}: {relative} has no export {min(missing)!r}; an import cannot be renamed")
        declarations = _DECLARATION.findall(source)
        for _, name in declarations:
            if declared_in.setdefault(name, path) != path:
                raise LinkError(f"{path} and {declared_in[name]} both declare {name!r}")
        exports[path] = {name for is_exported, name in declarations if is_exported}
        bodies[path] = body

    add(entry, [])
    return "".join(bodies.values()).lstrip()


def _check_syntax(path: Path, body: str) -> None:
    if found := _UNSUPPORTED.search(body) or _DYNAMIC_IMPORT.search(body):
        raise LinkError(f"{path}: only named imports and plain declarations can be linked, not {found[0].strip()!r}")
    # A line inside a string could be taken for a comment, an import or a declaration.
    if "\\\n" in body or any(line.count("`") % 2 for line in body.split("\n")):
        raise LinkError(f"{path}: a string must end on the line where it starts")


WORLD_NAME = "reins"
EVENT_BINDING = "reinsTell"
START = 'globalThis[Symbol.for("reins")]'
SCRIPT = f'{START} = () => {{"use strict";\n{link(_FOLDER / "api.js")}\nreturn api;}};'  # defines it; nothing runs yet
RESULT_FUNCTION = link(_FOLDER / "result.js")
_HOOK = link(_FOLDER / "hook/main.js")


def hook_command(name: str, *value: object) -> str:
    """A script for a page's own world. It is false if the hook is there."""
    detail = json.dumps("\n".join([name, *map(json.dumps, value)]))
    return f'dispatchEvent(new CustomEvent("reins:ask", {{detail: {detail}, cancelable: true}}))'


def hook_script(*, is_private: bool, has_window: bool) -> str:
    settings = json.dumps({"isPrivate": is_private, "hasWindow": has_window})
    return f'if ({hook_command("present")}) ((settings) => {{"use strict";\n{_HOOK}}})({settings});'
