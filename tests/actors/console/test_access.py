"""Who the console lets in, and where its token goes."""

import http.client
import json
import os
import socket
import subprocess
import time
from contextlib import asynccontextmanager, closing
from urllib.parse import urlsplit

import psutil
import pytest
import trio
from trio_websocket import ConnectionClosed, ConnectionRejected, open_websocket

from reins.actors.console.server import MESSAGE_BYTES_MAX, WRONG_TOKEN
from reins.protocol.system.console_entry import TICKET_LIFE_S, ticket
from tests.support.opener import Opener
from tests.support.service import eventually


@pytest.fixture(scope="module")
def url(service):
    return urlsplit(service.cli("console", person=True).stdout.strip())


def get(url, path="/", **headers):
    with closing(http.client.HTTPConnection(url.netloc)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response


@asynccontextmanager
async def socket_to(url, token, origin=...):
    origin = f"http://{url.netloc}" if origin is ... else origin
    headers = [(b"Origin", origin.encode())] if origin else []
    async with open_websocket(url.hostname, url.port, "/live", use_ssl=False, extra_headers=headers) as live:
        await live.send_message(token)
        yield live


async def answer_to(live, request):
    await live.send_message(json.dumps({"id": 1, "request": request}))
    while "id" not in (message := json.loads(await live.get_message())):
        pass
    return message


def entry(url, age_s=0):
    return f"/enter/{ticket(url.fragment, int((time.time() - age_s) * 1000))}"


def test_the_command_needs_a_terminal(service):
    refused = service.cli("console", check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "run it in a terminal" in refused.stderr


def test_the_browser_is_opened_with_a_ticket_that_works_once(service, url, tmp_path):
    opener = Opener(tmp_path)
    ran = service.cli("console", person=True, env=opener.environ | {"DISPLAY": ":none"})
    assert ran.stdout.strip() == url.geturl()
    (opened,) = trio.run(eventually, opener.opened)
    assert url.fragment not in opened
    assert [get(url, urlsplit(opened).path).headers["Location"] for _ in range(2)] == [url.geturl(), "/"]
    files = [path for path in service.home.root.glob("[!.]*") if path.is_file()]
    assert service.home.log in files
    assert not [path for path in files if url.fragment.encode() in path.read_bytes()]
    assert url.fragment not in json.dumps(service.status())


def test_an_old_or_wrong_ticket_gives_no_token(url):
    for path in (entry(url, TICKET_LIFE_S + 5), entry(url)[:-1], "/enter/%C3%A9", "/enter/" + "9" * 5000):
        assert get(url, path).headers["Location"] == "/"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_a_ticket_is_no_use_to_another_user(url):
    path = entry(url)
    request = f"GET {path} HTTP/1.1\r\nHost: {url.netloc}\r\nConnection: close\r\n\r\n"
    script = f'exec 3<>/dev/tcp/127.0.0.1/{url.port}; printf %s "$0" >&3; cat <&3'
    ran = subprocess.run(["bash", "-c", script, request], user="nobody", cwd="/", capture_output=True, text=True)
    assert "location: /\n" in ran.stdout
    assert get(url, path).headers["Location"] == url.geturl()


def test_it_listens_on_loopback_only_and_sends_strict_headers(service, url):
    connections = psutil.Process(service.pid("console")).net_connections()
    assert [each.laddr for each in connections if each.status == "LISTEN"] == [("127.0.0.1", url.port)]
    page = get(url)
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert (page.headers["Referrer-Policy"], page.headers["Set-Cookie"]) == ("no-referrer", None)
    assert url.fragment.encode() not in page.body
    assert [get(url, path).status for path in ("/../server.py", "/%2e%2e/server.py", "/main.mjs")] == [404, 404, 200]


def test_another_host_or_origin_is_refused(url):
    assert get(url, Host=f"rebound.test:{url.port}").status == 403
    assert get(url, entry(url), Origin="http://127.0.0.1:1").status == 403


@pytest.mark.parametrize("origin", [None, "null", "http://127.0.0.1:1"])
async def test_the_token_is_not_enough_from_another_origin(url, origin):
    with pytest.raises(ConnectionRejected) as refusal:
        async with socket_to(url, url.fragment, origin):
            pass
    assert refusal.value.status_code == 403


@pytest.mark.parametrize("token", ["", "é", b"bytes", '{"id": 1, "request": {"type": "Stop"}}'])
async def test_nothing_is_said_or_done_without_the_token(service, url, token):
    async with socket_to(url, token) as live:
        with pytest.raises(ConnectionClosed) as closed:
            await live.get_message()
    assert closed.value.reason.code == WRONG_TOKEN
    assert service.status()["hold"] is None


async def test_bad_input_costs_only_its_own_connection(service, url):
    pid = service.pid("console")
    for garbage in (
        b"\0\xff" * 50,
        b"GET / HTTP/1.1\r\nHost: \xff\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\nxxxxxxxxxx",
    ):
        with socket.create_connection((url.hostname, url.port)) as raw:
            raw.sendall(garbage)
            raw.shutdown(socket.SHUT_WR)
            raw.recv(100)
    for garbage in ("[", b"bytes", "x" * (MESSAGE_BYTES_MAX + 1)):
        async with socket_to(url, url.fragment) as live:
            with pytest.raises(ConnectionClosed):
                await live.send_message(garbage)
                while True:
                    await live.get_message()
    async with socket_to(url, url.fragment) as live:
        assert "Shutdown" in (await answer_to(live, {"type": "Shutdown"}))["error"]
        typing = {"type": "ToBrowser", "session": "x", "request": {"type": "PersonInput", "tab": 1, "kind": "key"}}
        assert "Take the session over" in (await answer_to(live, typing))["error"]
    assert service.pid("console") == pid


async def test_it_sleeps_through_changes_while_no_page_is_open(service, url):
    async with socket_to(url, url.fragment) as live:
        assert json.loads(await live.get_message())["status"]["pid"] == service.status()["pid"]
    console = psutil.Process(service.pid("console"))
    with trio.fail_after(30):
        while True:
            wakings = console.num_ctx_switches()
            service.command("Stop")  # a change, which an open page would be told of
            service.command("Resume")
            await trio.sleep(0.3)
            if console.num_ctx_switches() == wakings:
                break
