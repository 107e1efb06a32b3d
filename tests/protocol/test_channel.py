import socket
from contextlib import asynccontextmanager

import msgspec
import pytest
import trio
import trio.testing
from hypothesis import given
from hypothesis import strategies as st

from reins.protocol.errors import Refusal
from reins.protocol.system.channel import FRAME_BYTES_MAX, Channel, ChannelClosed, Kind, pack, unpack

frames = st.tuples(st.sampled_from(Kind), st.integers(0, 2**40), st.binary() | st.text() | st.none())


@given(st.lists(frames), st.integers(1, 40))
def test_frames_survive_any_splitting(sent, chunk_size):
    wire = b"".join(pack(*frame) for frame in sent)
    buffer, received = bytearray(), []
    for start in range(0, len(wire), chunk_size):
        buffer += wire[start : start + chunk_size]
        while frame := unpack(buffer):
            received.append((frame.kind, frame.id, msgspec.msgpack.decode(frame.body)))
    assert (received, buffer) == (sent, b"")


@given(st.binary(max_size=64), st.booleans())
def test_noise_is_a_frame_a_wait_or_a_closed_channel(noise, has_true_length):
    buffer = bytearray(len(noise).to_bytes(4) + noise if has_true_length else noise)
    before = len(buffer)
    try:
        frame = unpack(buffer)
    except ChannelClosed:
        return
    assert (frame is None) == (len(buffer) == before)


def test_oversized_frames_are_refused_at_both_ends():
    with pytest.raises(Refusal, match="over the limit"):
        pack(Kind.NOTICE, 0, bytes(FRAME_BYTES_MAX))
    with pytest.raises(ChannelClosed, match="over the limit"):
        unpack(bytearray((FRAME_BYTES_MAX + 1).to_bytes(4)))


@asynccontextmanager
async def served(inbox, handle):
    near, far = map(Channel, socket.socketpair())
    async with trio.open_nursery() as nursery:
        nursery.start_soon(near.run, None, handle)
        nursery.start_soon(far.run, inbox, handle)
        yield near, far
        near.close()


async def echo(message):
    if message == "refuse":
        raise Refusal("COVERED", "no", "uncertain")
    if message == "hang":
        await trio.sleep_forever()
    return message


async def test_answers_refusals_and_messages_outside_the_schema():
    async with served(str, echo) as (channel, _):
        with pytest.raises(Refusal) as refused:
            await channel.ask("refuse", str)
        assert (refused.value.code, refused.value.outcome) == ("COVERED", "uncertain")
        with pytest.raises(Refusal, match="ValidationError"):
            await channel.ask(5, int)
        assert await channel.ask("é" * 3_000_000, str) == "é" * 3_000_000


async def test_a_cancelled_large_request_tears_nothing_and_cancels_its_handler():
    cancelled = trio.Event()

    async def handle(message):
        try:
            return message if len(message) < 10 else await trio.sleep_forever()
        except trio.Cancelled:
            cancelled.set()
            raise

    async with served(str, handle) as (channel, _):
        with trio.move_on_after(0):
            await channel.ask("x" * 5_000_000, str)
        assert await channel.ask("next", str) == "next"
        await cancelled.wait()


async def test_handlers_start_in_the_order_sent():
    seen = []

    async def note(message):
        seen.append(message)

    async with served(int, note) as (channel, _):
        for number in range(500):
            channel.tell(number)
        await channel.ask(500, type(None))
    assert seen == list(range(501))


async def test_closing_fails_what_is_awaited():
    async with served(str, echo) as (channel, far), trio.open_nursery() as nursery:

        async def close_soon():
            await trio.testing.wait_all_tasks_blocked()
            far.close()

        nursery.start_soon(close_soon)
        with pytest.raises(ChannelClosed):
            await channel.ask("hang", str)
