"""`reins setup`, always in a private HOME."""

import codecs
import json
import os
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from reins.protocol.system.desktop import application_settings
from reins.supervisor.cli.main import main
from reins.supervisor.cli.setup_json import Json
from tests.support.service import REINS

FILES = {
    "claude": ".claude.json",
    "cursor": ".cursor/mcp.json",
    "codex": ".codex/config.toml",
    "vscode": ".copilot/mcp-config.json",
}
MOVERS = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "XDG_CONFIG_HOME")
JSON = (
    '{\n    "name": "Åsa // \\"x\\", }",\n    "mcpServers": {\n        "a": {"command": "a"}\n    },\n    "n": 1.50\n}'
)
JSONC = """// mine
{
\t"mcpServers": {
\t\t/* "reins": {}, */
\t\t"a": { "url": "http://a.test/*" } // the last, for now
\t\t// "b": {}
\t},
}
"""
TOML = """# mine
model   = 'm'  # aligned

[mcp_servers.a]
command = "a"

# About the next table
[projects."/x y"]
trust_level = "trusted"
"""
SAMPLES = {"claude": JSON, "cursor": JSONC, "codex": TOML, "vscode": JSONC}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (*MOVERS, "REINS_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def setup(home, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [REINS, "setup", *arguments])
        main()
        return capsys.readouterr().out

    return run


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def servers(path):
    text = path.read_text("utf-8-sig")
    return tomllib.loads(text).get("mcp_servers", {}) if path.suffix == ".toml" else Json(True).read(text)["mcpServers"]


async def test_the_entry_starts_a_working_server_on_the_same_service(reins, home):
    said = reins.cli("setup", "claude", env={"HOME": str(home)}).stdout
    assert str(home / ".claude.json") in said
    entry = json.loads((home / ".claude.json").read_text())["mcpServers"]["reins"]
    assert entry == {"type": "stdio", "command": REINS, "args": ["mcp"], "env": {"REINS_HOME": str(reins.home.root)}}
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=reins.environ | entry["env"])
    async with Client(server) as client:
        assert "request_takeover" in [tool.name for tool in (await client.list_tools()).tools]


@pytest.mark.parametrize("client", FILES)
@pytest.mark.parametrize("content", [None, "", "\n"])
def test_a_first_setup_makes_the_file(setup, home, client, content):
    path = home / FILES[client]
    assert "not in" in setup(client, "--remove")
    assert list(home.iterdir()) == []
    if content is not None:
        write(path, content)
    setup(client)
    assert (servers(path)["reins"]["command"], servers(path)["reins"]["args"]) == (REINS, ["mcp"])
    assert content is not None or path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("client", FILES)
@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_adding_is_idempotent_and_removing_gives_back_every_byte(setup, home, client, mark, newline):
    original = mark + SAMPLES[client].replace("\n", newline).encode()
    path = write(home / FILES[client], original)
    setup(client)
    added = path.read_bytes()
    assert list(servers(path)) == ["a", "reins"]
    assert added.startswith(original[:10])
    assert added.count(b"\n") == added.count(newline.encode())
    inode = path.stat().st_ino
    assert "already in" in setup(client)
    assert (path.read_bytes(), path.stat().st_ino) == (added, inode)
    assert "Removed" in setup(client, "--remove")
    assert path.read_bytes() == original


def test_the_entry_follows_the_files_own_layout(setup, home):
    path = write(home / FILES["cursor"], JSONC)
    setup("cursor")
    assert '/*" }, // the last, for now\n\t\t// "b": {}\n\t\t"reins": {\n\t\t\t"command": ' in path.read_text()


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("cursor", '{"mcpServers": {"reins": {"command": "OLD", /* why */ "args": ["mcp", "--headless"], "env": {}}}}'),
        ("codex", '[mcp_servers.reins]\ncommand = "OLD" # why\nargs = ["mcp"]\n[mcp_servers.reins.env]\nA = "1"\n'),
        ("codex", 'mcp_servers = { reins = { command = "OLD", args = ["mcp", "--headless"] } }\n'),
    ],
)
def test_a_rerun_changes_only_the_command(setup, home, client, text):
    path = write(home / FILES[client], text.replace("OLD", "/old/bin/reins"))
    setup(client)
    assert path.read_text() == text.replace("OLD", REINS)


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.reins]\ncommand = "x"\n\n[mcp_servers.reins.env]\nA = "1"\n\n# kept\n[mcp_servers.a]\nb = 1\n',
        '[mcp_servers."reins"]\ncommand = "x"\n# kept\n[mcp_servers.a]\nb = 1\n[t]\n[mcp_servers.reins.env]\nA = "1"\n',
        'mcp_servers = { a = { b = 1 }, reins = { command = "x" } } # kept\n',
        '[mcp_servers]\nreins = { command = "x" }\n# kept\na = { b = 1 }\n',
        '[mcp_servers]\nreins.command = "x"\nreins.args = []\n# kept\na.b = 1\n',
        'mcp_servers.reins.command = "x"\n# kept\nmcp_servers.a.b = 1',
    ],
)
def test_every_way_to_write_a_toml_table(setup, home, text):
    path = write(home / FILES["codex"], text)
    setup("codex", "--remove")
    assert servers(path) == {"a": {"b": 1}}
    setup("codex")
    assert servers(path)["reins"]["command"] == REINS
    assert "# kept" in path.read_text()


@pytest.mark.parametrize(
    ("client", "content", "cause"),
    [
        ("claude", '{\n"a": 1,,}', "line 2"),
        ("claude", "// Claude Code reads no comments\n{}", "not valid JSON"),
        ("cursor", "[]", "mcpServers maps names"),
        ("cursor", '{"mcpServers": []}', "mcpServers maps names"),
        ("cursor", "{} /* open", "not valid JSON"),
        ("cursor", "{}".encode("utf-16"), "not UTF-8"),
        ("cursor", '{"mcpServers": {"reins": {"command": "xvfb-run", "args": ["reins", "mcp"]}}}', "--remove first"),
        ("vscode", '{"mcpServers": {"reins": {"command": "reins", "args": "mcp"}}}', "should be a list"),
        ("codex", "a = 1\n[mcp_servers\n", "line 2"),
    ],
)
def test_a_file_that_cannot_be_edited_is_named_and_left_alone(setup, home, client, content, cause):
    path = write(home / FILES[client], content)
    before = path.read_bytes()
    with pytest.raises(SystemExit) as refusal:
        setup(client)
    assert str(path) in str(refusal.value)
    assert cause in str(refusal.value)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_link_stays_a_link_and_the_mode_is_kept(setup, home):
    target = write(home / "dotfiles" / "claude.json", JSON)
    target.chmod(0o640)
    (home / ".claude.json").symlink_to("dotfiles/claude.json")
    setup("claude")
    assert (home / ".claude.json").is_symlink()
    assert "reins" in servers(target)
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(("client", "variable"), list(zip(("claude", "codex", "vscode"), MOVERS, strict=False)))
def test_a_moved_config_folder_is_followed(setup, home, monkeypatch, client, variable):
    monkeypatch.setenv(variable, str(home / "moved"))
    setup(client)
    assert "reins" in servers(home / "moved" / os.path.basename(FILES[client]))


def test_vs_codes_older_file_is_edited_too_where_there_is_one(setup, home):
    older = write(application_settings({}) / "Code/User/mcp.json", "{")
    with pytest.raises(SystemExit):
        setup("vscode")
    assert not (home / FILES["vscode"]).exists()
    older.write_text('{"servers": {}, "inputs": []}')
    setup("vscode")
    assert json.loads(older.read_text())["servers"]["reins"]["type"] == "stdio"
    setup("vscode", "--remove")
    assert (older.read_text(), servers(home / FILES["vscode"])) == ('{"servers": {}, "inputs": []}', {})


def test_a_copy_in_a_cache_is_not_set_up(setup, home, monkeypatch):
    write(home / "cache" / "CACHEDIR.TAG", "")
    monkeypatch.setattr(sys, "prefix", str(home / "cache" / "archive" / "env"))
    with pytest.raises(SystemExit, match="runs from a cache"):
        setup("claude")


GAPS = st.sampled_from(["", " ", "\n  ", "\r\n", ' /* NOTE, "} */', " // NOTE, {\n"])


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["a", "b,}", "reins"]), max_size=4), st.booleans(), st.data())
def test_json_edits_keep_the_data_and_every_comment(names, has_last_comma, data):
    members = ",".join(f'{data.draw(GAPS)}"{name}": ["//"]{data.draw(GAPS)}' for name in names)
    text = f'{{"s":{data.draw(GAPS)}{{{members}{"," * (has_last_comma and bool(names))}{data.draw(GAPS)}}}}}'
    syntax = Json(has_comments=True)
    others = {name: ["//"] for name in names if name != "reins"}
    added = syntax.put(text, ("s", "reins"), {"x": 1})
    assert syntax.read(added) == {"s": others | {"reins": {"x": 1}}}
    for edited in (syntax.delete(text, ("s", "reins")), syntax.delete(added, ("s", "reins"))):
        assert syntax.read(edited) == {"s": others}
        assert edited.count("NOTE") == added.count("NOTE") == text.count("NOTE")
