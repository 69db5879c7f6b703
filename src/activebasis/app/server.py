"""The server: a locked folder, its workspace, and the page on a loopback port."""

import mimetypes
import os
import secrets
import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import jinja2
import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from activebasis.api.model import load
from activebasis.api.results import result_names
from activebasis.app.guard import Guard
from activebasis.app.routes import MAX_UPLOAD, ROUTES
from activebasis.app.scheduler import working
from activebasis.app.store import Store
from activebasis.app.takeaway import is_published
from activebasis.app.workspace import Workspace
from activebasis.errors import InputError, require
from activebasis.files.folder import claimed
from activebasis.files.journal import Journal
from activebasis.names import MARKS, MODEL, USUAL_MARKS, as_text
from activebasis.units import UNITS

LOOPBACK = "127.0.0.1"


def serve(
    images: Sequence[Path],
    model: Path | None,
    out: Path,
    port: int,
    on_listening: Callable[[str], object],
    prepare: Callable[[Workspace], object] = lambda _: None,
) -> bool:
    """Serve the page until Ctrl-C, and return whether no work is left undone.

    `on_listening` is given the page's address, and `prepare` the workspace before any work.
    """
    for path in images:
        require(os.path.exists(path), f"{path}: there is no such file or folder")
    first = load(model) if model else None
    store, token = Store(Path(os.path.abspath(out))), secrets.token_hex(16)
    with _listen(port) as listener, claimed(out, (), overwrite=True):
        _require_own(store, out)
        space = Workspace(store, [Path(os.path.abspath(path)) for path in images])
        if model and first:
            space.load(first, as_text(model.name), again=False)
        prepare(space)
        config = uvicorn.Config(
            application(space, token),
            log_level="critical",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        with _stopping_at_ctrl_c(server), working(space):
            on_listening(f"http://{LOOPBACK}:{listener.getsockname()[1]}/?token={token}")
            server.run([listener])
        return not (space.history.steps and space.images) or is_published(space)


@contextmanager
def _stopping_at_ctrl_c(server: uvicorn.Server) -> Iterator[None]:
    """Raise no `KeyboardInterrupt`, which an import or a finaliser would print and ignore."""
    usual = signal.signal(signal.SIGINT, server.handle_exit)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"port {port}: {cause}; choose another --port, or give none") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _require_own(store: Store, out: Path) -> None:
    """Refuse a folder whose results the page would replace, unless the page wrote them."""
    taken = any(os.path.lexists(out / name) for name in [MODEL, *result_names(())])
    foreign = (taken or Journal(out).unfinished) and not store.work_file.exists()
    advice = "choose another --out, and give its model.json as --model to go on from it"
    require(not foreign, f"{out}: the folder holds the results of another command; {advice}")


def application(space: Workspace, token: str) -> ASGIApp:
    """Return the page and its requests, behind the guard."""
    loader = jinja2.PackageLoader("activebasis.app", "page")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("index.html")
    choices = {"units": UNITS, "marks": MARKS, "usual_marks": USUAL_MARKS}
    index = template.render(token=token, max_upload=MAX_UPLOAD, **choices)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which is not run.
    files = [
        Mount(f"/{package}/page", StaticFiles(packages=[(f"activebasis.{package}", "page")]))
        for package in ("app", "pictures")
    ]
    app = Starlette(
        routes=[
            Route("/", lambda _: HTMLResponse(index)),
            Mount(f"/{token}", routes=files + ROUTES),
        ],
        exception_handlers=dict.fromkeys((InputError, msgspec.DecodeError, ClientDisconnect), _no),
    )
    app.state.space = space
    return Guard(app, token)


def _no(_: Request, error: Exception) -> Response:
    return PlainTextResponse(as_text(str(error)), 400)
