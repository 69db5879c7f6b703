"""The models and the files of `activebasis sketch`."""

from collections.abc import Iterator, Sequence

import numpy as np

from activebasis.api.channels import on_channel
from activebasis.api.learning import learn
from activebasis.api.model import Model
from activebasis.api.results import REPORT, file_stems
from activebasis.errors import InputError
from activebasis.files.model_file import encode_model
from activebasis.files.whole import Content
from activebasis.hierarchy.layout import learn_layout
from activebasis.hong.em import combined
from activebasis.hong.relearn import PAPER_WINDOW
from activebasis.names import MODEL, as_text
from activebasis.pictures import sketch_report as report
from activebasis.pictures.encode import jpeg_bytes
from activebasis.pictures.sketch import dictionary_svg
from activebasis.pictures.tones import to_rgb
from activebasis.presets import HONG
from activebasis.progress import steps
from activebasis.reading.pages import Page

DICTIONARY = "dictionary.svg"
SKETCH, OVERLAY = "{}-sketch.svg", "{}-overlay.jpg"
PAPER_PIXELS = 480 * 768
"""Of the photographs in Hong et al., §4.1."""


def usual_size(pages: Sequence[Page]) -> float:
    """Return the paper's size of template; more in larger photographs, less where it cannot fit."""
    shapes = np.array([page.shape for page in pages])
    larger = max(np.median(shapes.prod(1)) / PAPER_PIXELS, 1) ** 0.5
    return float(round(min(PAPER_WINDOW * larger, np.median(shapes.min(1)))))


def learn_sketch(
    pages: Sequence[Page], sizes: Sequence[float], templates: int | None, layout: bool, seed: int
) -> Model:
    """Return Hong et al.'s templates at each size; with `layout`, the groups that those make."""
    models = (
        learn(pages, size=size, templates=templates, settings=HONG, seed=seed)
        for size in sorted(set(sizes)) or [usual_size(pages)]
    )
    flat = combined([model.dictionary for model in models])
    return Model(learn_layout(on_channel(pages, HONG.channel), flat, seed) if layout else flat)


def sketch_names(pages: Sequence[Page]) -> list[str]:
    """Return the names of all the files."""
    own = [name.format(stem) for stem in file_stems(pages) for name in (SKETCH, OVERLAY)]
    return [MODEL, REPORT, DICTIONARY, *own]


def sketch_files(
    model: Model, pages: Sequence[Page], problems: list[str]
) -> Iterator[tuple[str, Content]]:
    """Yield each file by name, and add to `problems` the pages that cannot be searched."""
    dictionary, total = model.dictionary, 0
    shown: list[report.Sketched] = []
    patches: list[report.Patch] = []
    for page, stem in zip(steps("Drawing", pages), file_stems(pages), strict=True):
        try:
            found = model.find(page.loaded())
        except InputError as error:
            problems.append(as_text(str(error)))
            continue
        pixels, sketch, overlay = found.source.read(), found.draw_svg("sketch"), found.draw()
        yield SKETCH.format(stem), sketch.encode()
        yield OVERLAY.format(stem), jpeg_bytes(overlay)
        own = report.best_patches(pixels, found.found, dictionary)
        patches, total = report.best_of_all([*patches, *own], dictionary), total + 1
        if len(shown) < report.SHOWN:
            plain, over = map(report.reduced_url, (to_rgb(pixels), overlay))
            shown.append(report.Sketched(as_text(str(page)), len(found), plain, sketch, over))
    yield MODEL, encode_model(dictionary)
    yield DICTIONARY, dictionary_svg(dictionary).encode()
    yield REPORT, report.render_sketches(dictionary, shown, total, patches, problems)
