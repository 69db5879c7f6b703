"""Which image a sheet of labels belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePath

from activebasis.errors import InputError
from activebasis.files.labels.sheet import Sheet
from activebasis.reading.folders import IMAGE_FOLDERS, LABEL_FOLDERS, READABLE
from activebasis.reading.pages import Page, pages_of

ENDING = re.compile(r"[-_. ](cp_masks|masks?|labels?|rois?|roiset|points|results)$", re.IGNORECASE)
"""What programs and people add to an image's name, to name its labels."""
START = "CellCounter_"
PAGE = re.compile(r"(.+)-page(\d+)")

Stack = dict[int, Page]
"""The pages of one file, or one array, by index."""
Match = tuple[Stack, int | None]


class Catalogue:
    """Images, to be looked up by the end of a path, with or without the extension."""

    def __init__(self, pages: Iterable[Page]) -> None:
        stacks: dict[object, Stack] = defaultdict(dict)
        for page in pages:
            on_disk = isinstance(page.source, Path)
            stacks[os.path.abspath(page.name) if on_disk else id(page)][page.index] = page
        self.stacks = list(stacks.values())
        self.named: dict[str, list[Stack]] = defaultdict(list)
        for stack in self.stacks:
            first = next(iter(stack.values()))  # Labels may be named after any channel's file.
            paths = [PurePath(name) for name in (first.name, *(part.name for part in first.parts))]
            for key in {_key(name) for path in paths for name in (path.name, path.stem)}:
                self.named[key].append(stack)

    def find(self, path: PurePath, label_file: Path) -> Stack | None:
        """Return the image of this name whose folders best match the path's; not the label file."""
        folders = path.parent.parts[::-1]

        def similarity(stack: Stack) -> tuple[int, bool, int]:
            own = Path(os.path.abspath(name_of(stack)))
            pairs = zip(own.parent.parts[::-1], folders, strict=False)
            shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
            return shared, path.name in (own.name, own.stem), -len(own.parts)

        namesakes = self.named.get(_key(path.name), [])
        itself = os.path.abspath(label_file)
        stacks = [stack for stack in namesakes if os.path.abspath(name_of(stack)) != itself]
        stacks.sort(key=similarity, reverse=True)
        if len(stacks) > 1 and similarity(stacks[0]) == similarity(stacks[1]):
            both = f"{name_of(stacks[0])} or {name_of(stacks[1])}"
            raise InputError(f"{label_file}: {path.name} may be {both}; give only one of them")
        return stacks[0] if stacks else None


def _key(name: str) -> str:
    """Return a name as file systems that ignore case and the form of accents compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def name_of(stack: Stack) -> str:
    """Return the name that a stack's pages share."""
    return next(iter(stack.values())).name


def match_images(sheets: Sequence[Sheet], images: Sequence[Page]) -> list[Match]:
    """Return each sheet's image, and the page if the name of the sheet's file gives one."""
    given = Catalogue(images)
    files = {sheet.path for sheet in sheets}
    loose = all(path.suffix.lower() == ".roi" for path in files)
    only = given.stacks[0] if len(given.stacks) == 1 and (len(files) == 1 or loose) else None
    is_array = only and not isinstance(images[0].source, Path)
    nameless = only if is_array and len({sheet.image for sheet in sheets}) == 1 else None
    opened = {os.path.abspath(name_of(stack)): stack for stack in given.stacks}

    def open_file(path: Path) -> Stack:
        if (key := os.path.abspath(path)) not in opened:
            opened[key] = {page.index: page for page in pages_of(path)}
        return opened[key]

    @cache
    def nearby(folder: Path) -> Catalogue:
        return Catalogue(_images_near(folder))

    def match(sheet: Sheet) -> Match:
        path = PurePath((sheet.image or "").replace("\\", "/"))
        if sheet.paired_by_stem:
            there = given.find(path, sheet.path) or os.path.isfile(sheet.path.parent / path)
            if not (there and path.stem == sheet.path.stem):  # It was renamed or moved since.
                near = given if given.stacks else nearby(sheet.path.parent)
                if found := _by_stem(sheet.path, near, None):
                    return found
        if sheet.image is not None:
            stack = given.find(path, sheet.path) or nameless
            return stack or open_file(_locate(path, sheet.path)), None
        if sheet.any_page and sheet.path.suffix.lower() in READABLE:  # An image's own overlay.
            return open_file(sheet.path), None
        if found := _by_stem(sheet.path, given, only):
            return found
        if found := _by_stem(sheet.path, nearby(sheet.path.parent), None):
            return found
        stem = ENDING.sub("", sheet.path.stem)
        raise InputError(f"{sheet.path}: no image is called {stem}; give the one that it labels")

    return [match(sheet) for sheet in sheets]


def _by_stem(path: Path, catalogue: Catalogue, only: Stack | None) -> Match | None:
    """Return the image that a label file is named after; or else `only`, if there is one."""
    bare = Path(os.path.abspath(path)).with_suffix("")
    paged = PAGE.fullmatch(bare.name)
    stems = bare.name, ENDING.sub("", bare.name), bare.name.removeprefix(START)
    names: list[tuple[str, int | None]] = [(stem, None) for stem in stems]
    names += [(paged[1], int(paged[2]))] if paged else []
    for name, page in names:
        if stack := catalogue.find(bare.parent / name, path):
            return stack, page
    # ImageJ names a lone selection after its place, so only its folder can name the image.
    if path.suffix.lower() == ".roi" and (stack := catalogue.find(bare.parent, path)):
        return stack, None
    return (only, names[-1][1] if len(only) > 1 else None) if only else None


def _locate(image: PurePath, labels: Path) -> Path:
    """Return the path of a named image, looking near its label file and in the current folder."""
    here = labels.parent
    above = Path(os.path.normpath(here / os.pardir))
    inner = ("", "images", "JPEGImages")
    folders = [*(here / name for name in inner), Path(), *(above / name for name in inner)]
    for folder in (*folders, _outside_archive(here)):
        if os.path.isfile(folder / image):
            return folder / image
    raise InputError(f"{labels}: its image {image} is missing; give it, or the folder that has it")


def _outside_archive(folder: Path) -> Path:
    """Return a folder; or, if it is in a zip, the folder that holds that."""
    return next(filter(os.path.isdir, (folder, *folder.parents)))


def _images_near(folder: Path) -> list[Page]:
    """Return the images beside some labels, and in the folder `images` that goes with theirs."""
    places = {_outside_archive(folder)}
    for part in (folder, *folder.parents):
        if part.name.casefold() in LABEL_FOLDERS:
            twins = [
                twin for twin in part.parent.glob("*") if twin.name.casefold() in IMAGE_FOLDERS
            ]
            places |= {twin / folder.relative_to(part) for twin in twins}
            break
    files = [file for place in sorted(places) for file in sorted(place.glob("[!.]*"))]
    return pages_of([file for file in files if file.suffix.lower() in READABLE and file.is_file()])
