from pathlib import Path

import pytest

from reins.protocol.errors import Refusal
from reins.protocol.home.config import load_settings
from reins.protocol.settings import Settings

CLEAN = 'headless = true\nblocked_origins = ["ads.test"]\n\n[grants]\nscript = "allow"\n'


@pytest.fixture
def load(tmp_path):
    def load(content=b"", environ=None, flags=()):
        (tmp_path / "config.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(tmp_path / "config.toml", environ or {}, flags, Path("/project"))

    return load


def test_no_file_means_the_defaults(tmp_path):
    assert (
        load_settings(tmp_path / "absent.toml", {"REINS_HOME": "x", "REINS_SECRET_A": "b"}, (), tmp_path) == Settings()
    )


def test_flags_beat_variables_which_beat_the_file(load):
    settings = load(
        "tool_call_timeout_ms = 1000\nsession_ttl_seconds = 700\nsandbox = false\n"
        "[grants]\napp = 'deny'\nsite = 'deny'",
        {"REINS_TOOL_CALL_TIMEOUT_MS": "2000", "REINS_SESSION_TTL_SECONDS": "800", "REINS_GRANTS_SITE": "allow"},
        ["--headless", "--tool-call-timeout-ms", "3000", "--allowed-origins=a.test, b.test"],
    )
    assert (settings.tool_call_timeout_ms, settings.session_ttl_seconds, settings.sandbox) == (3000, 800, False)
    assert (settings.headless, settings.allowed_origins) == (True, ("a.test", "b.test"))
    assert (settings.grants.app, settings.grants.site, settings.grants.script) == ("deny", "allow", "ask")


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("headless", "Headless").replace("allow", "ALLOW")],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    assert load(saved) == load(CLEAN) != Settings()


def test_paths_start_where_they_were_written(load, tmp_path):
    settings = load('upload_dirs = ["in"]\nexecutable_path = "chromium"', flags=["--download-dir", "out"])
    assert settings.upload_dirs == (str(tmp_path / "in"),)
    assert (settings.download_dir, settings.executable_path) == ("/project/out", "chromium")


def test_an_empty_path_is_no_path(load):
    assert load('upload_dirs = [""]\ndownload_dir = ""\nexecutable_path = ""') == Settings()


def test_the_default_idle_time_shrinks_to_fit(load):
    assert load("session_ttl_seconds = 60").idle_ttl_seconds == 60


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"content": "hedless = true"}, r"hedless in .*config.toml is not a setting; did you mean headless"),
        ({"content": "[grants]\nscript = 'yes'"}, r"grants.script in .*use one of allow, ask, deny"),
        ({"content": "[grants]\nheadless = true"}, r"put it above the \[grants\] line"),
        ({"content": "headless = "}, r"config.toml cannot be read: .*"),
        ({"content": CLEAN.encode("utf-16")}, "not UTF-8"),
        ({"content": "sandbox = true\nSandbox = false"}, "twice"),
        ({"content": "allowed_origins = ['https://a.test/path']"}, "'https://a.test/path' is not an origin"),
        ({"content": "session_ttl_seconds = 5\nidle_ttl_seconds = 6"}, "above session_ttl_seconds"),
        ({"content": "profile = '../x'"}, "profile in"),
        ({"environ": {"REINS_BACKEND": "firefox"}}, "REINS_BACKEND.*playwright, chrome"),
        ({"environ": {"REINS_HEADLES": "1"}}, "REINS_HEADLES is not a setting"),
        ({"flags": ["--backend", "remote"]}, "needs endpoint"),
        ({"flags": ["--download-dir", "~Downloads/x"]}, "download_dir.*names no user's home"),
        ({"flags": ["--profile"]}, "--profile needs a value"),
        ({"flags": ["headless"]}, "'headless' is not a flag"),
    ],
)
def test_what_is_wrong_is_named(load, given, named):
    with pytest.raises(Refusal, match=named):
        load(**given)
