import json
from pathlib import Path
from types import ModuleType
from typing import get_args

import pytest

import reins.actors.browser_provider.tools.dispatch  # noqa: F401 - it fills the table of handlers
from reins.actors.browser_provider.backends import BACKENDS
from reins.actors.browser_provider.tools.handlers import HANDLERS as BROWSER_HANDLERS
from reins.actors.desktop_driver.tools.handlers import HANDLERS as DESKTOP_HANDLERS
from reins.actors.mcp_front.programs import PROGRAMS
from reins.protocol.errors import Code, Refusal
from reins.protocol.grants import GRANTS, Grant
from reins.protocol.settings import BackendName, Settings
from reins.protocol.tools import TOOLS, collect, describe, parse
from reins.protocol.tools.base import BrowserTool
from tests.support.reference import PAGE, render


def nodes(schema):
    yield schema
    for inner in (*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])):
        yield from nodes(inner)


@pytest.mark.parametrize("name", TOOLS)
def test_schemas_are_flat_and_typed(name):
    listed = describe(TOOLS[name])
    assert listed["description"]
    assert listed["inputSchema"]["type"] == "object"
    for node in nodes(listed["inputSchema"]):
        assert not node.keys() & {"oneOf", "anyOf", "allOf", "$defs", "$ref"}
        assert (node.get("type") == "array") == ("items" in node)


def test_no_tool_backend_or_grant_is_only_half_added():
    handlers = {*BROWSER_HANDLERS, *DESKTOP_HANDLERS, *PROGRAMS, TOOLS["browser_tabs"], TOOLS["request_takeover"]}
    assert handlers == set(TOOLS.values())
    assert set(BACKENDS) == set(get_args(BackendName))
    control = PAGE.with_name("control.md").read_text()
    assert [grant for grant in get_args(Grant) if grant not in GRANTS or f"`{grant}`" not in control] == []


def test_the_list_is_small():
    def size(prefix):
        listed = [describe(tool) for name, tool in TOOLS.items() if name.startswith(prefix)]
        return len(json.dumps(listed, separators=(",", ":"), ensure_ascii=False).encode())

    assert len(TOOLS) < 40
    assert size("browser_") <= 14 * 1024
    assert size("") <= 21 * 1024


def test_a_tool_without_a_grant_does_not_load():
    class Careless(BrowserTool):
        tool = "browser_careless"
        effect = "act"

    family = ModuleType("family")
    family.Careless = Careless
    with pytest.raises(TypeError, match="browser_careless declares no grant"):
        collect(family)


def test_values_that_arrive_as_text_are_accepted():
    spelled = {"actions": '[{"name": "snapshot"}]', "stop_on_error": "false", "tabId": "2"}
    plain = {"actions": [{"name": "snapshot"}], "stop_on_error": False, "tabId": 2}
    assert parse("browser_batch", spelled) == parse("browser_batch", plain)
    assert parse("request_takeover", {"reason": 404}).reason == "404"
    assert parse("request_takeover", {"reason": None}).reason == ""


@pytest.mark.parametrize("outcome", ["delivered", "uncertain"])
def test_only_undelivered_input_invites_a_retry(outcome):
    assert json.loads(Refusal("TIMEOUT", "").to_json())["short_term"] is True
    assert json.loads(Refusal("TIMEOUT", "", outcome).to_json())["short_term"] is False


def test_the_generated_reference_is_current():
    assert PAGE.read_text() == render(), "run ./dev docs"


def test_every_code_and_setting_is_documented():
    docs = Path(__file__).parents[2] / "docs"
    assert [code for code in get_args(Code) if f"`{code}`" not in (docs / "errors.md").read_text()] == []
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in (docs / "settings.md").read_text()] == []
