"""`activebasis kinds`."""

from pathlib import Path
from typing import Annotated

import typer

from activebasis.cli import options
from activebasis.errors import require
from activebasis.files.folder import claim_file
from activebasis.names import as_text, counted


def kinds(
    path: options.ModelFile,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="Keep only these. Repeatable.")
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="Drop this kind. Repeatable.")
    ] = None,
    merge: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND,OTHER...", help="Count the others as the first. Repeatable."),
    ] = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Name a kind. Repeatable.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to save the changed model.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """List a model's kinds, or keep, drop, merge and rename them."""
    from activebasis.api import load

    model = load(path)
    with options.wrong_call():
        require(out or not (keep or drop or merge or rename), "a change needs --out FILE")
        model = model.keep(*keep or model.kinds).drop(*drop or ())
        for group in merge or ():
            require("," in group, f"--merge needs KIND,OTHER, not {group!r}")
            model = model.merge(*(kind.strip() for kind in group.split(",")))
        require(all("=" in pair for pair in rename or ()), "--rename needs OLD=NEW")
        model = model.rename(dict(as_text(pair).split("=", 1) for pair in rename or ()))
    if out:
        claim_file(out, overwrite=overwrite)
        model.save(out)
    print(f"{out or path} has {counted(len(model.kinds), 'kind')}.")
    for kind, confidence in model.confidence.items():
        print(f"  {kind}" + f", confidence {confidence:.2f}" * (confidence < 1))
        for number, template in enumerate(model.templates):
            if template.kind == kind:
                sides = f"{template.width:.0f}x{template.height:.0f} pixels"
                print(f"    template {number}: {sides}, threshold {template.threshold:.2f}")
    if rules := model.rules.sentences():
        print("Its rules:", *rules)
