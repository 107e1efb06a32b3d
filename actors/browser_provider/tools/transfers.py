"""Uploads and downloads. The broker decides which file leaves the disk, and where one arrives on it."""

import base64
import hashlib
import mimetypes
import os
import shutil
import tempfile
from pathlib import Path

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Item, Observation, Remark, Text, omitted
from ....protocol.tools.transfers import Download, InlineFile, UploadFile
from ....protocol.urls import origin_of
from ...runtime.rendering import quoted
from .. import timing
from ..driver.files import FileChooser, FileContent
from ..driver.input import Point
from ..engine.access import require_access, true_origin
from ..engine.acting import begin, finish
from ..engine.call import BrowserCall
from ..engine.document import Element
from ..engine.downloads import Transfer, safe_name
from ..engine.mouse import Target, click, find_target
from ..engine.reading import CANDIDATES_LISTED_MAX
from .handlers import handles

UPLOAD_BYTES_MAX = 2**30
STAGED_BYTES_MAX = 4 * 2**30  # a page may read its files at any later time, so the copies last as long as the session
DOWNLOADS_LISTED_MAX = 50

_STAGE = Path("uploads")


@handles(UploadFile, "acts")
async def upload_file(call: BrowserCall, tool: UploadFile) -> list[Item]:
    payloads = [_decoded(file) for file in tool.files]
    target = await _target(call, tool)
    if isinstance(target, FileChooser):
        origin = await _origin_of_chooser(target)
    else:
        origin = await true_origin(target.document if isinstance(target, Element) else await call.tab.documents.main())
    detail = "\n".join(_summary(payload) for payload in payloads)
    approval = await require_access(call, origin, "upload", detail=detail, paths=tool.paths)
    staged = await trio.to_thread.run_sync(_stage, approval.paths, abandon_on_cancel=True)
    await begin(call)
    chooser = target if isinstance(target, FileChooser) else await _open_chooser(call, target)
    if (receiver := await _origin_of_chooser(chooser)) != origin:
        raise Refusal("CROSS_ORIGIN_DENIED", f"The chooser is {receiver}'s, not {origin}'s. Repeat without a target.")
    names = [path.name for path in staged] or [payload.name for payload in payloads]
    if len(names) > 1 and not chooser.takes_several:
        raise Refusal("INVALID_ARGUMENT", f"That input takes one file, not {len(names)}.")
    call.tab.forget_chooser()
    with call.sending():
        await chooser.choose(staged, payloads)
    call.remarks.add(f"gave the page {', '.join(map(quoted, names))}")
    return await finish(call, tool.expect)


def _decoded(file: InlineFile) -> FileContent:
    try:
        text = "".join(file.data.split()).rstrip("=")
        content = base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise Refusal("INVALID_ARGUMENT", f"The data of {quoted(file.name)} is not base64.") from None
    kind = file.mime_type or mimetypes.guess_type(file.name)[0] or "application/octet-stream"
    return FileContent(safe_name(file.name), kind, content)


def _summary(payload: FileContent) -> str:
    """With the digest, an approval covers exactly this content."""
    digest = hashlib.sha256(payload.content).hexdigest()[:32]
    return f"{payload.name} ({len(payload.content):,} bytes from the agent, SHA-256 {digest}…)"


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


async def _target(call: BrowserCall, tool: UploadFile) -> Target | FileChooser:
    if tool.has_target:
        return await find_target(call, tool.ref, tool.text, tool.x, tool.y)
    if opened := call.tab.chooser:
        return opened
    await call.tab.documents.main()
    inputs = [document.line(line) for document in call.tab.documents for line in await document.ask("fileInputs")]
    if not inputs:
        raise Refusal("WRONG_ELEMENT_KIND", "The page has no file input. Give the button that opens a chooser.")
    if len(inputs) > 1:
        listed = Observation([*inputs[:CANDIDATES_LISTED_MAX]])
        raise Refusal("INVALID_ARGUMENT", f"The page has {len(inputs)} file inputs. Use a ref:", observation=listed)
    return call.element(inputs[0].ref)


async def _open_chooser(call: BrowserCall, target: Target) -> FileChooser:
    call.tab.forget_chooser()
    if isinstance(target, Point) or (input_id := await target.document.ask("fileInputOf", id=target.id)) is None:
        await click(call, target, settles=False)
    else:
        call.acted_in = target.document
        await target.document.ask("isShown", id=input_id)  # refuses one that has left the page
        await target.document.world.open_chooser(input_id)
    await call.tab.await_chooser()
    if opened := call.tab.chooser:
        return opened
    raise Refusal("WRONG_ELEMENT_KIND", "The target opened no file chooser when it was clicked. Take a snapshot.")


async def _origin_of_chooser(chooser: FileChooser) -> str:
    url = await chooser.frame_url()
    return str(origin_of(url) or url)


@handles(Download, "needs_no_page")
async def download(call: BrowserCall, tool: Download) -> list[Item]:
    transfers = call.browser.downloads.all
    if tool.list:
        lines = [Text(each.line) for each in transfers[-DOWNLOADS_LISTED_MAX:]]
        return [*omitted(len(transfers) - len(lines), "earlier"), *lines] or [Remark("no downloads")]
    transfer = await _chosen(call, transfers, tool.id)
    with trio.move_on_after(min(timing.DOWNLOAD_END_S, call.remaining_s * 0.6)):
        await transfer.ended.wait()
    if not transfer.ended.is_set():
        raise Refusal("TIMEOUT", f"{transfer.line}. Repeat the call to keep waiting.")
    if transfer.problem:
        raise Refusal("TOOL_ERROR", transfer.line)
    if not transfer.saved_as:
        # The broker resolves the path, which drops the slash that says "a folder".
        path = tool.path + transfer.name if tool.path and tool.path.endswith("/") else tool.path
        paths = (path,) if path else ()
        approval = await call.require("download", transfer.origin, download=transfer.key, paths=paths)
        transfer.saved_as = approval.paths[0]
    return [Text(transfer.line)]


async def _chosen(call: BrowserCall, transfers: list[Transfer], number: int | None) -> Transfer:
    if number:
        if number > len(transfers):
            raise Refusal("INVALID_ARGUMENT", f"There is no download {number}. Give list=true to see them.")
        return transfers[number - 1]
    # With the newest saved already, the agent means one that is about to begin.
    with trio.move_on_after(call.time_left(timing.DOWNLOAD_START_S)):
        await call.tab.page.until(lambda: transfers and not transfers[-1].saved_as)
        return transfers[-1]
    lines = [transfer.line for transfer in transfers[-CANDIDATES_LISTED_MAX:]]
    raise Refusal("TIMEOUT", "\n".join(["No new download has begun. Click the link that starts one.", *lines]))
