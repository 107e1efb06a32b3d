"""Tools that move files into and out of a page."""

from typing import Annotated

from msgspec import Meta, Struct, field

from .base import require
from .page import Expect, PageTool, Pointed

FILES_MAX = 100

PathText = Annotated[str, Meta(min_length=1, max_length=4096)]


class InlineFile(Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=255)]
    data: Annotated[str, Meta(description="base64")]
    mime_type: Annotated[str, Meta(max_length=255)] | None = field(default=None, name="mimeType")


class UploadFile(Pointed, kw_only=True):
    """Give paths or inline files to a file input, or to a button that opens a chooser. Without a target: the open
    chooser, or the only file input. May ask the person."""

    tool = "browser_upload_file"
    grant = "upload"

    paths: Annotated[tuple[PathText, ...], Meta(max_length=FILES_MAX)] = ()
    files: Annotated[tuple[InlineFile, ...], Meta(max_length=FILES_MAX)] = ()
    expect: Expect | None = None

    @property
    def has_target(self) -> bool:
        return any(part is not None for part in (self.ref, self.text, self.x, self.y))

    def __post_init__(self) -> None:
        if self.has_target:
            super().__post_init__()
        require(bool(self.paths) != bool(self.files), "Give either paths or files.")


class Download(PageTool, kw_only=True):
    """Wait for a download that a page started (the newest, or id) and save it; returns where. path proposes a file or
    folder. May ask the person."""

    tool = "browser_download"
    grant = "download"
    effect = "change"

    id: Annotated[int, Meta(ge=1)] | None = None
    path: PathText | None = None
    list: Annotated[bool, Meta(description="Only list them")] = False
