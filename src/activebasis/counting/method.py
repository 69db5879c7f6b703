"""The counting method's implementation of `Method`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from activebasis.arrays import Array
from activebasis.counting.additions import with_template_for, with_templates_for_labels
from activebasis.counting.detect import judged, suppressed
from activebasis.counting.propose import propose
from activebasis.learning.example import Example
from activebasis.search.candidates import Candidates
from activebasis.search.matches import Matches
from activebasis.search.tiles import InCore, by_tile
from activebasis.strokes.scene import Scene
from activebasis.teaching.lessons import Pointed, TaughtImage
from activebasis.teaching.teachable import Probable


@dataclass(frozen=True, eq=False)
class Counting(Probable):
    """Flat templates, each with the crops that the network is shown. Lessons may add more."""

    def propose(self, pixels: Array) -> list[Candidates]:
        def work(tile: Scene, in_core: InCore) -> list[Candidates]:
            return [own[in_core(own.matches)] for own in propose(tile, self)]

        tables = map(Candidates.join, zip(*by_tile(pixels, self, work), strict=True))
        return list(map(judged, tables, self.templates))

    def suppressed(self, table: Candidates, marked: Matches) -> Candidates:
        return suppressed(table, self, marked)

    def covering(self, images: Sequence[TaughtImage]) -> Self:
        return with_templates_for_labels(self, images)

    def knowing(self, image: TaughtImage, example: Example, one: Pointed, under: Matches) -> Self:
        return with_template_for(self, image, example, one, under)
