"""`activebasis sketch`."""

import warnings
from typing import Annotated

import typer

from activebasis.cli import options
from activebasis.errors import require
from activebasis.files.folder import claimed, publish
from activebasis.names import counted
from activebasis.presets import KORTYLEWSKI


def sketch(
    images: options.Images,
    out: options.Out,
    templates: Annotated[
        int | None, typer.Option(metavar="T", help="How many templates.  [default: chosen]")
    ] = None,
    size: Annotated[
        list[float] | None,
        typer.Option(
            metavar="D",
            help="A template's side, or a hierarchy's object's, in pixels. "
            "Repeat it for templates of several sizes.",
        ),
    ] = None,
    hierarchy: Annotated[
        bool, typer.Option("--hierarchy", help="Run Kortylewski et al.: an object as a tree.")
    ] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    layout: Annotated[
        bool, typer.Option("--layout", help="Learn the groups in which the templates recur.")
    ] = False,
) -> None:
    """Redraw images in strokes, by the templates that Hong et al. learn from them."""
    from activebasis import api
    from activebasis.api.batch import readable
    from activebasis.api.controls import check_controls
    from activebasis.api.learning import NOTHING_RECURS
    from activebasis.api.results import REPORT
    from activebasis.api.sketches import learn_sketch, sketch_files, sketch_names
    from activebasis.cli import running

    sizes = size or []
    with options.wrong_call():
        check_controls(templates=templates)
        for one in sizes:
            check_controls(size=one)
        require(not (hierarchy and layout), "give --hierarchy or --layout, not both")
        require(len(sizes) < 2 or not (hierarchy or layout), "a hierarchy or layout has one --size")
    pages, problems = running.gather(images)
    with running.working(jobs), warnings.catch_warnings():
        warnings.filterwarnings("ignore", NOTHING_RECURS)  # Said below, in terms of flags.
        pages, unreadable = readable(pages)
        problems += unreadable
        if not pages:
            raise running.give_up(problems)
        with claimed(out, sketch_names(pages), overwrite=overwrite):
            if hierarchy:
                side = sizes[0] if sizes else None
                model = api.learn(
                    pages, size=side, templates=templates, settings=KORTYLEWSKI, seed=seed
                )
            else:
                model = learn_sketch(pages, sizes, templates, layout, seed)
            publish(out, sketch_files(model, pages, problems))
    if model.templates:
        noun = "object" if hierarchy else "group" if layout else "template"
        learned = counted(len(model.templates), noun)
        print(f"Learned {learned} from {counted(len(pages), 'image')}. See {out / REPORT}")
    else:
        print("Nothing recurs, so the sketches are empty. Try more images, or another --size.")
    raise running.give_up(problems)
