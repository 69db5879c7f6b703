"""`activebasis sketch`."""

import warnings
from typing import Annotated

import typer

from activebasis.cli import options
from activebasis.cli.terminal import counted
from activebasis.files.folder import claimed, publish
from activebasis.presets import HONG, KORTYLEWSKI


def sketch(
    images: Annotated[list[str], typer.Argument(metavar="IMAGES", help="Files or folders.")],
    out: options.Out,
    templates: Annotated[
        int | None, typer.Option(metavar="T", help="How many templates.  [default: chosen]")
    ] = None,
    size: Annotated[
        float | None,
        typer.Option(metavar="D", help="A template's side, or a hierarchy's object's, in pixels."),
    ] = None,
    hierarchy: Annotated[
        bool, typer.Option("--hierarchy", help="Run Kortylewski et al.: an object as a tree.")
    ] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
) -> None:
    """Redraw images in strokes, by the templates that Hong et al. learn from them."""
    from activebasis import api
    from activebasis.api.batch import readable
    from activebasis.api.controls import check_controls
    from activebasis.api.learning import NOTHING_RECURS
    from activebasis.api.sketches import REPORT, sketch_files, sketch_names, usual_size
    from activebasis.cli import running

    with options.wrong_call():
        check_controls(size=size, templates=templates)
    pages, problems = running.gather(images)
    with running.working(jobs), warnings.catch_warnings():
        warnings.filterwarnings("ignore", NOTHING_RECURS)  # Said below, in terms of flags.
        pages, unreadable = readable(pages)
        problems += unreadable
        if not pages:
            raise running.give_up(problems)
        with claimed(out, sketch_names(pages), overwrite=overwrite):
            size = size or (None if hierarchy else usual_size(pages))
            settings = KORTYLEWSKI if hierarchy else HONG
            model = api.learn(pages, size=size, templates=templates, settings=settings, seed=seed)
            publish(out, sketch_files(model, pages, problems))
    if model.templates:
        learned = counted(len(model.templates), "object" if hierarchy else "template")
        print(f"Learned {learned} from {counted(len(pages), 'image')}. See {out / REPORT}")
    else:
        print("Nothing recurs, so the sketches are empty. Try more images, or another --size.")
    raise running.give_up(problems)
