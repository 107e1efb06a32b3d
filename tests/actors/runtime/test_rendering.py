import json
from typing import get_args

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.actors.runtime.redaction import Redactor
from reins.actors.runtime.rendering import quoted, render, reply_text
from reins.protocol import observations as seen
from reins.protocol.observations import Line, Observation


def one_of_each(text):
    line = Line("textbox", text, "e1", text, (f"class={text}",))
    return [
        line,
        seen.Change("added", line),
        seen.UnreadHeading("below", line),
        seen.FrameOrigin(f"https://{text}.test"),
        seen.Remark(text),
        seen.Omission(text, "c1"),
        seen.Text(text),
        seen.TabHeader(1, text, f"https://a.test/?q={text}"),
        seen.WindowHeader(1, "Editor", text),
    ]


def hiding(value):
    redactor = Redactor()
    redactor.add(value, "#")
    return redactor.apply_to_observation


@given(st.text())
def test_text_from_a_page_or_a_window_stays_on_its_line_and_loses_nothing(text):
    items = [Line("text", text, value=text), seen.TabHeader(1, text), seen.WindowHeader(1, "Editor", text)]
    assert [len(render(item).splitlines()) for item in items] == [1, 1, 1]
    assert json.loads(quoted(text, None)) == text


def test_a_reply_is_its_header_then_earlier_changes_then_its_items():
    saved = seen.Change("added", Line("status", "Saved"))
    observation = Observation([], seen.TabHeader(2, "Shop", "https://a.test/"), [saved], Line("button", "Pay"))
    opening = 'tab 2 · Shop · https://a.test/\n! since the last call:\n+ status "Saved"'
    assert reply_text(observation) == opening
    observation.items = [Line("textbox", "City", "e2", "Oslo", ("required",)), seen.Omission("more: go on", "c2")]
    items = 'textbox "City" [ref=e2] = "Oslo" required\n… more: go on cursor="c2"'
    assert reply_text(observation) == f"{opening}\n! now:\n{items}"


def test_a_secret_is_hidden_in_every_part_of_an_observation():
    secret = "s3cret-Zebra-Pony-77"
    items = one_of_each(secret)
    assert {type(item) for item in items} == set(get_args(seen.Item))
    hidden = hiding(secret)(Observation(items, items[-1], items, items[0], place=f"https://a.test/{secret}"))
    assert secret.encode() not in msgspec.msgpack.encode(hidden)


@pytest.mark.parametrize(
    ("value", "name", "shown"),
    [
        ("123", "123", "#"),
        ("123", "123 results", "123 results"),
        ("button", "Yours is button", "Yours is #"),
        ("hunter", 'hunter "is yours"', '# "is yours"'),
        ("admin", "tab admin\ntab admin", "tab #\ntab #"),
        ("s3cret-Zebra-Pony-77", "x\n" * 700 + "s3cret-Ze", "x\n" * 700 + "#"),
    ],
)
def test_page_text_is_redacted_and_our_own_words_are_not(value, name, shown):
    line = Line("button", name, "e123", states=("type=button",))
    assert hiding(value)(Observation([line])).items == [msgspec.structs.replace(line, name=shown)]


def test_a_lone_surrogate_can_cross_the_channel():
    hidden = Redactor().apply_to_observation(Observation(one_of_each("a\ud83d")))
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(hidden), type=Observation).items == one_of_each("a\ufffd")


@pytest.mark.parametrize("secret", ['Zx81kq"Wm93-rest-of-it', "Zx81kq\\Wm93-rest-of-it", "Zx81kq@Wm93-rest-of-it"])
@pytest.mark.parametrize("cut", range(1, 18))
def test_the_rest_of_a_secret_is_hidden_wherever_long_text_is_split(secret, cut):
    lines = [Line("text", "-" * 1480 + secret[:cut]), Line("text", f"{secret[cut:]} end")]
    first, second = hiding(secret)(Observation(lines)).items
    assert (first.name.lstrip("-"), second.name) == (secret[:cut] if cut < 4 else "#", "# end")
