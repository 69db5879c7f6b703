"""`activebasis open`."""

import html
import os
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from activebasis.cli import options

if TYPE_CHECKING:
    from activebasis.app.workspace import Workspace


def open_page(
    images: Annotated[
        list[Path] | None, typer.Argument(metavar="IMAGES", help="Files or folders.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model.json to begin from.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the work and the results.  [default: IMAGES-counts]",
        ),
    ] = None,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="N", show_default=False, help="The port.  [default: any]"
        ),
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
    min_area: options.MinArea = None,
    max_area: options.MaxArea = None,
    border: options.Border = None,
    group: options.Group = None,
    gates: options.Gates = None,
    sheet: options.Sheet = None,
    exclude: options.Exclude = None,
) -> None:
    """Count images by pointing and clicking, in a browser."""
    from activebasis.app.edits import Plan
    from activebasis.app.routes import check_plan
    from activebasis.app.server import serve
    from activebasis.app.store import default_folder
    from activebasis.cli import planning

    rules = planning.rules_from_flags(min_area, max_area, border)
    study = planning.study_from_flags(group, gates, sheet)
    conditions = {gate.name: str(gate) for gate in study.gates}
    plan = Plan("", study.group, conditions, os.path.abspath(sheet) if sheet else None)
    folder = out or default_folder(images or ())

    def announce(address: str) -> None:
        print(address, flush=True)
        print(f"Your work is saved in {folder} as you go. Press Ctrl-C to stop.", file=sys.stderr)
        if not no_browser:  # Some browsers do not return until they are closed.
            link = _link_to(address, Path(private))
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    def prepare(space: "Workspace") -> None:
        pages = [image.page for image in space.images.values()]
        kept, _ = planning.without(pages, exclude)
        with options.wrong_call():
            check_plan(plan, kept, "1um")  # The page can still give a scale.
        space.plan(rules, plan, set(pages) - set(kept))

    with tempfile.TemporaryDirectory(prefix="activebasis-") as private:
        finished = serve(images or (), model, folder, port, announce, prepare)
    if not finished:
        advice = "your edits are saved, so run the same command to finish"
        print(f"The tables in {folder} are not up to date; {advice}.", file=sys.stderr)


def _link_to(address: str, folder: Path) -> str:
    """Return the address of a file that leads to another. Every user sees a browser's arguments."""
    file, target = folder / "open.html", html.escape(address)
    file.touch(0o600)
    page = f'<meta http-equiv="refresh" content="0;url={target}"><a href="{target}">activebasis</a>'
    file.write_text(f"<!doctype html>{page}")
    return file.as_uri()
