"""`activebasis train` and `activebasis classify`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from activebasis.cli import options
from activebasis.cli.terminal import print_counts
from activebasis.errors import require
from activebasis.files.folder import claim_file, claimed, publish
from activebasis.names import EVIDENCE, as_text, counted

LABELS = "labels.csv"
HEADER = ("image", "page", "label", "probability", "picture")


def train(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Holds a folder of images for each class.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the classifier.")],
    templates: Annotated[
        int | None, typer.Option(min=1, max=5000, metavar="N", help="How many templates to learn.")
    ] = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
) -> None:
    """Train a classifier of whole images, whose classes are named by their folders."""
    from activebasis.api.batch import readable
    from activebasis.cli import running
    from activebasis.estimators import ShapeClassifier

    claim_file(out, overwrite=overwrite)
    pages, labels, problems = [], [], []
    with running.working(jobs):
        for subfolder in _class_folders(folder):
            listed, unlisted = running.gather([str(subfolder)])
            own, unreadable = readable(listed)
            pages += own
            labels += [as_text(subfolder.name)] * len(own)
            problems += unlisted + unreadable
        if len(set(labels)) < 2:
            raise running.give_up([*problems, f"{folder}: two subfolders with images are needed"])
        ShapeClassifier(templates, seed=seed).fit(pages, labels).save(out)
    print(f"Trained on {counted(len(pages), 'image')}, and saved the classifier as {out}")
    print_counts(Counter(sorted(map(str, labels))))
    raise running.give_up(problems)


def classify(
    path: Annotated[Path, typer.Argument(metavar="CLASSIFIER", help="A file from `train`.")],
    images: options.Images,
    out: options.Out,
    explain: Annotated[
        bool, typer.Option("--explain", help="Draw the templates that decided each label.")
    ] = False,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
) -> None:
    """Label images with a trained classifier."""
    from activebasis.api.batch import readable
    from activebasis.cli import running
    from activebasis.estimators import ShapeClassifier
    from activebasis.files.tables import csv_text
    from activebasis.pictures.encode import png_bytes
    from activebasis.progress import steps

    classifier = ShapeClassifier.load(path)
    pages, problems = running.gather(images)
    folder = claimed(out, [LABELS, EVIDENCE] if explain else [LABELS], overwrite=overwrite)
    with folder, running.working(jobs):
        pages, unreadable = readable(pages)
        problems += unreadable
        if not pages:
            raise running.give_up(problems)
        chances = classifier.predict_proba(pages)
        labels = classifier.classes_[chances.argmax(1)].tolist()
        # Images in different folders may share a name, so pictures are numbered.
        names = [f"{EVIDENCE}/{row + 1}.png" if explain else "" for row in range(len(pages))]
        rows = [
            (page.name, page.index, labels[row], float(chances[row].max()), names[row])
            for row, page in enumerate(pages)
        ]
        pictures = (
            (name, png_bytes(classifier.explain(page, label).draw()))
            for page, label, name in zip(steps("Writing", pages), labels, names, strict=True)
            if name
        )
        publish(out, pictures, [(LABELS, [csv_text([HEADER, *rows])])], series="labelled")
    print(f"Labelled {counted(len(pages), 'image')} in {out / LABELS}")
    print_counts(Counter(sorted(map(str, labels))))
    raise running.give_up(problems)


def _class_folders(folder: Path) -> list[Path]:
    require(folder.is_dir(), f"{folder}: there is no such folder")
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())
