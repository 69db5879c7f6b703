"""The `activebasis` command, and its exit status."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from activebasis import __version__
from activebasis.cli.audit import audit, estimate
from activebasis.cli.classify import classify, train
from activebasis.cli.demo import demo
from activebasis.cli.evaluate import evaluate
from activebasis.cli.find import find
from activebasis.cli.kinds import kinds
from activebasis.cli.learn import learn
from activebasis.cli.open import open_page
from activebasis.cli.sketch import sketch
from activebasis.cli.teach import teach
from activebasis.cli.terminal import complain, noted, notes
from activebasis.errors import InputError
from activebasis.files.folder import BusyError, OccupiedError

UNUSABLE_INPUT, WRONG_CALL = 1, 2
FIRST_COLLECTION, COLLECTIONS = 1_000_000, (10_000, 20, 100)
"""The garbage collector's thresholds. Images are in no cycles, so they are freed at once."""

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("open")(open_page)
COMMANDS = demo, learn, find, teach, evaluate, audit, estimate, kinds, train, classify, sketch
for command in COMMANDS:
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"activebasis {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn the shapes that recur in images, then find, count and outline them."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with 0, 1 for unusable input, 2 for a wrong call or 3 for a fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name in any script must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:  # The process is ours.
        # Imports and Numba make many lasting objects. Seldom look through them, and not at exit.
        gc.set_threshold(FIRST_COLLECTION)
        gc.callbacks.append(lambda *_: gc.set_threshold(*COLLECTIONS))
        atexit.register(gc.freeze)
    words = sys.argv[1:] if arguments is None else arguments
    noted.clear()
    try:
        with notes():
            app(arguments, prog_name="activebasis", obj=words)
    except OccupiedError as error:
        complain(f"{error}; choose another --out, or start anew with --overwrite")
        sys.exit(WRONG_CALL)
    except BusyError as error:
        complain(f"{error}; wait for it to end, or choose another --out")
        sys.exit(WRONG_CALL)
    except InputError as error:
        complain(str(error))
        sys.exit(UNUSABLE_INPUT)
