"""Uploads and downloads. The broker decides which file leaves the disk, and where one arrives on it."""

import base64
import hashlib
import mimetypes
import os
import shutil
import tempfile
from pathlib import Path

import trio
from playwright.async_api import FileChooser, FilePayload

from ....protocol.errors import Refusal
from ....protocol.observations import (
    Item,
    Observation,
    Remark,
    Text,
    omitted,
)
from ....protocol.tools.transfers import Download, InlineFile, UploadFile
from ....protocol.urls import origin_of
from ...runtime.rendering import quoted
from ..bridge import wait
from ..engine.acting import begin, finish
from ..engine.mouse import Point, Target, click, find_target
from ..engine.reading import CANDIDATES_LISTED_MAX, main_world
from ..engine.refs import Element
from ..engine.settling import time_left
from ..records.downloads import Transfer, safe_name
from ..safety.access import admit, true_origin
from ..step import Step, handles

UPLOAD_BYTES_MAX = 2**30
STAGED_BYTES_MAX = 4 * 2**30  # a page may read its files at any later time, so the copies last as long as the session
DOWNLOAD_START_S = 5
DOWNLOAD_END_S = 25
DOWNLOADS_LISTED_MAX = 50

_STAGE = Path("uploads")


@handles(UploadFile, "acts")
async def upload_file(step: Step, tool: UploadFile) -> list[Item]:
    payloads = [_decoded(file) for file in tool.files]
    target = await _target(step, tool)
    if isinstance(target, FileChooser):
        origin = await _origin_of_chooser(target)
    else:
        origin = await true_origin(target.world if isinstance(target, Element) else await main_world(step.tab))
    detail = "\n".join(_summary(payload) for payload in payloads)
    approval = await admit(step, origin, "upload", detail=detail, paths=tool.paths)
    staged = await trio.to_thread.run_sync(_stage, approval.paths, abandon_on_cancel=True)
    await begin(step)
    chooser = target if isinstance(target, FileChooser) else await _open_chooser(step, target)
    if (receiver := await _origin_of_chooser(chooser)) != origin:
        raise Refusal("CROSS_ORIGIN_DENIED", f"The chooser is {receiver}'s, not {origin}'s. Repeat without a target.")
    names = [path.name for path in staged] or [payload["name"] for payload in payloads]
    if len(names) > 1 and not chooser.is_multiple():
        raise Refusal("INVALID_ARGUMENT", f"That input takes one file, not {len(names)}.")
    step.tab.chooser.take()
    with step.call.sending():
        await wait(chooser.set_files(staged or payloads))
    step.remarks.add(f"gave the page {', '.join(map(quoted, names))}")
    return await finish(step, tool.expect)


def _decoded(file: InlineFile) -> FilePayload:
    try:
        text = "".join(file.data.split()).rstrip("=")
        content = base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise Refusal("INVALID_ARGUMENT", f"The data of {quoted(file.name)} is not base64.") from None
    kind = file.mime_type or mimetypes.guess_type(file.name)[0] or "application/octet-stream"
    return {"name": safe_name(file.name), "mimeType": kind, "buffer": content}


def _summary(payload: FilePayload) -> str:
    """With the digest, an approval covers exactly this content."""
    digest = hashlib.sha256(payload["buffer"]).hexdigest()[:32]
    return f"{payload['name']} ({len(payload['buffer']):,} bytes from the agent, SHA-256 {digest}…)"


def _stage(paths: tuple[str, ...]) -> list[Path]:
    """Private copies, so that the page gets what was approved and not what the file holds later."""
    staged: list[Path] = []
    try:
        size = sum(map(os.path.getsize, paths))
        if size > UPLOAD_BYTES_MAX:
            raise Refusal("INVALID_ARGUMENT", f"That is {size:,} bytes; an upload holds {UPLOAD_BYTES_MAX:,} at most.")
        _STAGE.mkdir(exist_ok=True)
        if size + sum(copy.stat().st_size for copy in _STAGE.glob("*/*")) > STAGED_BYTES_MAX:
            raise Refusal("INVALID_ARGUMENT", f"A session uploads {STAGED_BYTES_MAX:,} bytes at most. Start another.")
        for path in paths:
            staged.append(Path(tempfile.mkdtemp(dir=_STAGE), Path(path).name).absolute())
            # The broker resolved every link, so one that is here now was put there since.
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as source, staged[-1].open("wb") as copy:
                shutil.copyfileobj(source, copy)
    except OSError as error:
        raise Refusal("TOOL_ERROR", f"The file could not be copied for the upload: {error}") from None
    return staged


async def _target(step: Step, tool: UploadFile) -> Target | FileChooser:
    if tool.has_target:
        return await find_target(step, tool.ref, tool.text, tool.x, tool.y)
    if opened := step.tab.chooser.opened:
        return opened
    await main_world(step.tab)
    inputs = [world.line(line) for world in list(step.tab.worlds.values()) for line in await world.call("fileInputs")]
    if not inputs:
        raise Refusal("WRONG_ELEMENT_KIND", "The page has no file input. Give the button that opens a chooser.")
    if len(inputs) > 1:
        listed = Observation([*inputs[:CANDIDATES_LISTED_MAX]])
        raise Refusal("INVALID_ARGUMENT", f"The page has {len(inputs)} file inputs. Use a ref:", observation=listed)
    return step.element(inputs[0].ref)


async def _open_chooser(step: Step, target: Target) -> FileChooser:
    chooser = step.tab.chooser
    chooser.take()
    if isinstance(target, Point) or (input_id := await target.world.call("fileInputOf", id=target.id)) is None:
        await click(step, target, settles=False)
    else:
        step.acted_in = target.world
        opening = {"functionDeclaration": "function () { this.showPicker(); }", "userGesture": True}
        opening["objectId"] = await target.world.handle(input_id)
        await wait(target.world.session.send("Runtime.callFunctionOn", opening))
    await chooser.await_opening()
    if opened := chooser.opened:
        return opened
    raise Refusal("WRONG_ELEMENT_KIND", "The target opened no file chooser when it was clicked. Take a snapshot.")


async def _origin_of_chooser(chooser: FileChooser) -> str:
    frame = await wait(chooser.element.owner_frame())
    while frame and frame.url.startswith("about:") and frame.parent_frame:
        frame = frame.parent_frame
    return str(origin_of(frame.url) or frame.url) if frame else ""


@handles(Download, "aside")
async def download(step: Step, tool: Download) -> list[Item]:
    transfers = step.browser.downloads.all
    if tool.list:
        lines = [Text(each.line) for each in transfers[-DOWNLOADS_LISTED_MAX:]]
        return [*omitted(len(transfers) - len(lines), "earlier"), *lines] or [Remark("no downloads")]
    transfer = await _chosen(step, transfers, tool.id)
    with trio.move_on_after(min(DOWNLOAD_END_S, step.call.remaining_s * 0.6)):
        await transfer.ended.wait()
    if not transfer.ended.is_set():
        raise Refusal("TIMEOUT", f"{transfer.line}. Repeat the call to keep waiting.")
    if transfer.problem:
        raise Refusal("TOOL_ERROR", transfer.line)
    if not transfer.saved_as:
        # The broker resolves the path, which drops the slash that says "a folder".
        path = tool.path + transfer.name if tool.path and tool.path.endswith("/") else tool.path
        paths = (path,) if path else ()
        approval = await step.call.require("download", transfer.origin, download=transfer.key, paths=paths)
        transfer.saved_as = approval.paths[0]
    return [Text(transfer.line)]


async def _chosen(step: Step, transfers: list[Transfer], number: int | None) -> Transfer:
    if number:
        if number > len(transfers):
            raise Refusal("INVALID_ARGUMENT", f"There is no download {number}. Give list=true to see them.")
        return transfers[number - 1]
    # With the newest saved already, the agent means one that is about to begin.
    with trio.move_on_after(time_left(step, DOWNLOAD_START_S)):
        await step.tab.until(lambda: transfers and not transfers[-1].saved_as)
        return transfers[-1]
    lines = [transfer.line for transfer in transfers[-CANDIDATES_LISTED_MAX:]]
    raise Refusal("TIMEOUT", "\n".join(["No new download has begun. Click the link that starts one.", *lines]))
