"""What the page can ask of the server. An image is named by its key, and never by a path."""

import asyncio
import os
import warnings
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

import msgspec
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from activebasis.analysis.regions import Regions
from activebasis.analysis.rules import Rules
from activebasis.api.columns import INSPECTED
from activebasis.api.controls import check_controls
from activebasis.api.model import load
from activebasis.api.results import REPORT
from activebasis.api.summaries import check_before, study_of
from activebasis.app.auditing import start_audit
from activebasis.app.catalogue import plain_name, plainly
from activebasis.app.edits import Edit, Plan, Survey
from activebasis.app.overview import overview
from activebasis.app.takeaway import PICTURES, TAKEAWAYS
from activebasis.app.tiles import View, tiles_of
from activebasis.app.workspace import Download, Workspace
from activebasis.errors import InputError, require
from activebasis.files.model_file import MAX_BYTES
from activebasis.files.whole import writing
from activebasis.names import GROUPS_PLOT
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.sketch import draw_template
from activebasis.reading.pages import Page

MAX_UPLOAD = 1_000_000_000
"""Bytes of one dropped image. A larger one is better read where it lies."""
MAX_REQUEST = 50_000_000
"""Bytes of an edit: enough to check an image of half a million objects."""
APART = {"content-security-policy": "sandbox allow-scripts allow-downloads; connect-src 'none'"}
"""The report runs its own scripts, but cannot act on the work."""


class _Tile(View, frozen=True):
    level: Annotated[int, msgspec.Meta(ge=0, le=30)]
    column: Annotated[int, msgspec.Meta(ge=0)]
    row: Annotated[int, msgspec.Meta(ge=0)]


def _space(request: Request) -> Workspace:
    return request.app.state.space  # type: ignore[no-any-return]


def _json(content: Any) -> Response:
    headers = {"cache-control": "no-store"}
    return Response(msgspec.json.encode(content), headers=headers, media_type="application/json")


def _require_size(request: Request, limit: int, name: str) -> None:
    """Refuse a body by its stated length, before any of it is read."""
    if "content-length" not in request.headers or "transfer-encoding" in request.headers:
        raise HTTPException(411, f"{name}: its length must be stated")
    if int(request.headers["content-length"]) > limit:
        raise HTTPException(413, f"{name}: it is larger than {limit // 10**6:,} MB")


async def _body(request: Request, layout: Any) -> Any:
    _require_size(request, MAX_REQUEST, "the request")
    return msgspec.json.decode(await request.body(), type=layout)


@asynccontextmanager
async def _received(request: Request, limit: int, name: str) -> AsyncIterator[Path]:
    """Give a temporary file that holds the request's body."""
    _require_size(request, limit, name)
    store = _space(request).store
    path = store.temporary / uuid4().hex
    try:
        with writing(store.out), path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
            file.flush()
            await run_in_threadpool(os.fsync, file.fileno())
        yield path
    finally:
        path.unlink(missing_ok=True)


def state(request: Request) -> Response:
    """Answer with the overview, or with nothing if the tab has this revision already."""
    space = _space(request)
    since = msgspec.convert(request.query_params.get("since"), int | None, strict=False)
    with space.lock:
        with suppress(InputError):  # A folder that cannot be written is reported at the next edit.
            space.look_again()
        known = request.query_params.get("revision") == str(space.revision)
        return Response(status_code=204) if known else _json(overview(space, since))


def _edit(space: Workspace, edit: Edit) -> None:
    require(not isinstance(edit, Survey), "an audit's windows are drawn here")
    if isinstance(edit, Plan):
        require(edit.sheet in (None, space.history.plan.sheet), "a sheet is given as --sheet")
        with warnings.catch_warnings(action="ignore"):
            check_plan(edit, [image.page for image in space.counted], space.history.pixel_size)
    space.edit(edit)


def check_plan(plan: Plan, pages: Sequence[Page], pixel_size: str | None) -> None:
    """Refuse a group or a gate that fits no image, whatever kinds and regions there will be."""
    study, rules = study_of(plan.group, plan.gates, plan.sheet), Rules(region=Regions(dish=True))
    check_before(study, rules, pages, pixel_size, INSPECTED, None)


async def act(request: Request) -> Response:
    """Do one thing to the workspace, and answer with the overview."""
    space = _space(request)
    actions: dict[str, tuple[Any, Any]] = {
        "edit": (Edit, lambda edit: _edit(space, edit)),
        "audit": (Annotated[int, msgspec.Meta(ge=2, le=1000)], lambda n: start_audit(space, n)),
        "scan": (None, lambda _: space.look_again(surely=True)),
        "undo": (str, lambda edit: space.step(edit, back=True)),
        "redo": (str, lambda edit: space.step(edit, back=False)),
        "view": (str, space.view),
        "cancel": (None, lambda _: space.cancel()),
        "resume": (None, lambda _: space.resume()),
    }
    if request.path_params["action"] not in actions:
        raise HTTPException(404)
    layout, action = actions[request.path_params["action"]]
    await run_in_threadpool(action, await _body(request, layout))
    return await run_in_threadpool(state, request)


async def add_image(request: Request) -> Response:
    """Keep a dropped image, and answer with the keys of its pages and whether it is new."""
    name = request.query_params.get("name", "")
    plain_name(name)
    async with _received(request, MAX_UPLOAD, name) as path:
        return _json(await run_in_threadpool(_space(request).add_image, path, name))


async def add_model(request: Request) -> Response:
    """Go on from a dropped model."""
    name = request.query_params.get("name", "")
    async with _received(request, MAX_BYTES, name) as path:
        try:
            model = await run_in_threadpool(load, path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    await run_in_threadpool(_space(request).load, model, name)
    return _json(([], True))


def facts(request: Request) -> Response:
    """Answer with an image's size and channels."""
    try:
        return _json(tiles_of(_space(request).image(request.path_params["key"]).page).facts())
    except InputError as error:
        raise InputError(plainly(str(error))) from None


def tile(request: Request) -> Response:
    """Answer with a part of an image."""
    asked = msgspec.convert(dict(request.query_params), _Tile, strict=False)
    tiles = tiles_of(_space(request).image(request.path_params["key"]).page)
    content, media = tiles.tile(asked.level, asked.column, asked.row, asked)
    return Response(content, media_type=media)


def objects(request: Request) -> Response:
    """Answer with the objects of one result, or with none if it has just been replaced."""
    space = _space(request)
    with space.lock:
        return Response(space.results.objects(**request.path_params), media_type="application/json")


def sketch(request: Request) -> Response:
    """Answer with the picture of one template of the present model."""
    space, index = _space(request), request.path_params["template"]
    with space.lock:
        dictionary = space.store.model(space.learned).dictionary if space.learned else None
    if not dictionary or index >= len(dictionary.templates):
        return Response(status_code=204)
    return Response(png_bytes(draw_template(dictionary, index)), media_type="image/png")


async def take(request: Request) -> Response:
    """Answer with a file to take away, once it is ready."""
    space, download = _space(request), await _body(request, Download)
    require(download.what in TAKEAWAYS, f"there is no {download.what!r} to take away")
    check_controls(marks=download.marks)
    download.image = space.image(download.image).key if download.what in PICTURES else None
    path = await asyncio.shield(asyncio.wrap_future(await run_in_threadpool(space.ask, download)))
    return FileResponse(path, background=BackgroundTask(path.unlink))


def written(request: Request) -> Response:
    """Answer with the report or the figure of the groups, as it lies in the output folder."""
    store, name = _space(request).store, request.path_params["name"]
    media = {REPORT: "text/html", GROUPS_PLOT: "image/svg+xml"}
    if name not in media or not (store.out / name).exists():
        raise HTTPException(404)
    headers = APART | {"cache-control": "no-store"}
    return Response(store.read(store.out / name), headers=headers, media_type=media[name])


ROUTES = [
    Route("/written/{name}", written),
    Route("/state", state),
    Route("/do/{action}", act, methods=["POST"]),
    Route("/images", add_image, methods=["POST"]),
    Route("/model", add_model, methods=["POST"]),
    Route("/take", take, methods=["POST"]),
    Route("/images/{key}", facts),
    Route("/images/{key}/tile", tile),
    Route("/images/{image}/objects/{result}", objects),
    Route("/sketches/{template:int}", sketch),
]
