"""`activebasis open`."""

import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer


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
) -> None:
    """Count images by pointing and clicking, in a browser."""
    from activebasis.app.server import serve
    from activebasis.app.store import default_folder

    folder = out or default_folder(images or ())

    def announce(address: str) -> None:
        print(address, flush=True)
        print(f"Your work is saved in {folder} as you go. Press Ctrl-C to stop.", file=sys.stderr)
        if not no_browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    if not serve(images or (), model, folder, port, announce):
        advice = "your edits are saved, so run the same command to finish"
        print(f"The tables in {folder} are not up to date; {advice}.", file=sys.stderr)
