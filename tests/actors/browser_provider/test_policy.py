import fnmatch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.actors.browser_provider.policy import networks
from reins.actors.browser_provider.policy.origins import OTHER_STARTS, Policy, origin_in
from reins.protocol.grants import Policies
from reins.protocol.settings import Settings
from reins.protocol.urls import origin_of

PRIVATE = ["10.0.0.1", "10.255.255.255", "172.16.0.1", "172.31.9.9", "192.168.1.1", "169.254.1.1", "100.64.0.1"]
PRIVATE += ["198.18.0.1", "[fd00::1]", "[fe80::1]", "[::ffff:10.0.0.1]"]
PRIVATE += ["0xa.1", "167772161", "012.0.0.1", "10.1", "10.0.0.1.", "１０.0.0.1"]
OTHER = ["127.0.0.1", "127.9.9.9", "[::1]", "localhost", "0.0.0.0"]
OTHER += ["203.0.113.1", "172.32.0.1", "100.128.0.1", "10.example.com", "[2001:db8::1]"]


@pytest.mark.parametrize("host", PRIVATE + OTHER)
def test_only_private_addresses_need_the_site_grant_by_default(host):
    origin = origin_in(f"http://{host}:81/")
    policy = Policy(Settings(), is_personal=False)
    assert (policy.needs_site(origin), policy.forbids(origin)) == (host in PRIVATE, None)
    assert Policy(Settings(), is_personal=True).needs_site(origin)
    assert not Policy(Settings(grants=Policies(site="allow")), is_personal=True).needs_site(origin)
    if host in PRIVATE:
        assert is_paused(policy, f"{origin}/a")
        assert is_paused(policy, f"{origin}/a".replace("//", "//user:word@"))


def is_paused(policy, url, starts=()):
    return any(fnmatch.fnmatchcase(url, each["urlPattern"].replace("[", "[[]")) for each in policy.patterns(starts))


@given(
    st.sampled_from(["localhost", "127.0.0.1"]), st.integers(0, 9), st.from_regex("[a-z0-9_.-]{0,3}", fullmatch=True)
)
def test_without_a_relay_every_host_is_paused_but_the_usual_two_for_loopback(usual, length, end):
    host = usual[:length] + end or "a"
    policy = Policy(Settings(), is_personal=False)
    for url in (f"http://{host}/a", f"https://{host}:3000/"):
        assert is_paused(policy, url, OTHER_STARTS) == (host not in ("localhost", "127.0.0.1"))
    assert is_paused(policy, f"http://{usual}:word@{host}/", OTHER_STARTS)


@pytest.mark.parametrize(
    ("answers", "network"),
    [
        ([[]], None),
        ([["203.0.113.1", "2001:db8::1"], [], ["203.0.113.2"]], "public"),
        ([["127.0.0.1", "::1"]], "loopback"),
        ([["203.0.113.1", "::ffff:10.0.0.1"]], "private"),
        ([["fe80::1%eth0"]], "private"),
        ([["10.0.0.1"], ["203.0.113.1"]], "private"),
        ([["203.0.113.1"], ["127.0.0.1"]], "private"),
    ],
)
def test_a_name_is_judged_by_all_that_it_has_led_to(answers, network):
    known = networks.Networks()
    for addresses in answers:
        known.note("a.test", addresses)
    assert known.of("a.test") == network


def test_a_flood_of_names_does_not_let_a_public_one_turn_into_loopback(monkeypatch):
    monkeypatch.setattr(networks, "NAMES_KEPT_MAX", 2)
    known = networks.Networks()
    for name in ("a.test", "b.test", "c.test"):
        known.note(name, ["203.0.113.1"])
    assert known.of("a.test") is None
    known.note("a.test", ["127.0.0.1"])
    assert known.of("a.test") == "private"


def test_ordinary_requests_are_not_paused():
    policy = Policy(Settings(), is_personal=False)
    policy.own_ports = (4100,)
    assert not any(is_paused(policy, url) for url in ("https://example.com/10.js", "http://127.0.0.1:3000/"))
    assert is_paused(policy, "http://localhost:4100/")


@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "2130706433", "localhost", "a.localhost", "[::1]", "0.0.0.0"])
def test_the_services_own_ports_are_forbidden_under_every_name(host):
    policy = Policy(Settings(allowed_origins=("localhost", "127.0.0.1")), is_personal=False)
    policy.own_ports = (4100,)
    assert "own address" in policy.forbids(origin_of(f"ws://{host}:4100"))


def test_blocking_beats_allowing_however_the_address_is_written():
    policy = Policy(
        Settings(allowed_origins=("*.a.test", "127.0.0.2"), blocked_origins=("b.a.test", "127.0.0.2")), False
    )
    assert policy.forbids(origin_of("https://c.a.test")) is None
    assert "allowed_origins" in policy.forbids(origin_of("https://a.test.evil.test"))
    assert all("blocked_origins" in policy.forbids(origin_of(url)) for url in ("http://B.a.test.", "http://0x7f.2"))
