"""The training images, whose maps are kept up to a memory budget and computed again beyond it."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter, call
from typing import Any, TypeVar

from activebasis.errors import InputError
from activebasis.parallel import each
from activebasis.reading.pages import Page
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.strokes.scene import Colour, Scene
from activebasis.strokes.tones import Tones, essential, measure_tones

Result = TypeVar("Result")


@dataclass(eq=False)
class CachedImage:
    """One page, and its scene if there is room. On another machine it reads its own pixels."""

    page: Page
    settings: Settings
    colour: Colour
    tones: Tones | None
    pages: int
    """The number of pages in the training set."""
    held: dict[int, int] = field(repr=False)
    """Bytes kept by each image of the training set."""
    kept: Scene | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "held": {}, "kept": None}

    def visit(self, work: Callable[[Scene], Result]) -> Result:
        """Return the result of some work on the scene."""
        scene = self.kept or Scene.of(
            self.page.read(), self.settings.strokes, self.colour, self.tones
        )
        result, budget = work(scene), self.settings.learning.memory
        if scene.nbytes > budget / self.pages:
            scene.shed()
        self.held[id(self)] = scene.nbytes
        self.kept = scene if sum(self.held.copy().values()) <= budget else None
        if self.kept is None:
            self.held[id(self)] = 0
        return result


class TrainingSet:
    """The pages that a dictionary is learned from."""

    def __init__(
        self, pages: Sequence[Page], settings: Settings, colour: Colour, tones: Tones | None = None
    ) -> None:
        held: dict[int, int] = {}
        self.settings, self.colour, self.tones = settings, colour, tones
        self.images = [
            CachedImage(page, settings, colour, tones, len(pages), held) for page in pages
        ]

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """Each page's rows and columns."""
        return self.map(_shape)

    @cached_property
    def channels(self) -> int:
        """3 if every page is used in colour, else 1."""
        return 1 if self.settings.channel == "gray" else min(self.map(attrgetter("channels")))

    @cached_property
    def noise(self) -> float:
        """The median page's noise, as a share of its range."""
        return float(statistics.median(self.map(attrgetter("tones.noise"))))

    def gather(self, work: Callable[..., Result], placed: Sequence[Matches]) -> list[Result]:
        """Return `work(scene, matches=...)` for each page that has any matches."""
        return self.visit(
            (page, partial(work, matches=m)) for page, m in enumerate(placed) if len(m)
        )

    def map(self, work: Callable[[Scene], Result]) -> list[Result]:
        """Return the result of the same work on every scene."""
        return self.visit((index, work) for index in range(len(self)))

    def on(self, page: int, work: Callable[[Scene], Result]) -> Result:
        """Return the result of some work on one page's scene."""
        return self.images[page].visit(work)

    def visit(self, jobs: Iterable[tuple[int, Callable[[Scene], Result]]]) -> list[Result]:
        """Return the results of jobs, each a page's number and the work to do on its scene."""
        return each(call, [partial(self.images[index].visit, work) for index, work in jobs])


def require_room(pages: Sequence[Page], size: float | None, settings: Settings) -> None:
    """Refuse pages of which none could hold a template of a size, or of the settings' window."""
    least = (size or settings.learning.window or 0) * min(settings.search.scales)
    if not any(max(page.shape) >= least for page in pages):
        rows, columns = pages[0].shape
        small = "the image is smaller than the template"
        raise InputError(f"{pages[0]}: at {columns}x{rows} pixels, {small}")


def usual_tones(pages: Sequence[Page], colour: Colour) -> Tones:
    """Return the tones of the page whose range is the median one."""
    every = [measure_tones(essential(page.read(), colour), colour) for page in pages]
    usual = sorted(every, key=attrgetter("span"))[len(every) // 2]
    return replace(usual, limits=Tones.limits)


def _shape(scene: Scene) -> tuple[int, ...]:
    return scene.pixels.shape[:2]
