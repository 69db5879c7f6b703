"""A hierarchy as it is stored: a table of parts, each of which names its children by number."""

from dataclasses import dataclass, fields, replace

from activebasis.errors import require, require_within
from activebasis.hierarchy.model import Composite, Hierarchy
from activebasis.hierarchy.part import Part, stroke
from activebasis.hierarchy.verifier import Verifier
from activebasis.settings import Settings
from activebasis.templates.appearance import Appearance
from activebasis.templates.lessons import Evidence, Marks
from activebasis.templates.profile import Profile
from activebasis.templates.sketch import Sketch

MAX_PARTS = 5000


@dataclass(frozen=True, eq=False)
class StoredPart:
    """A `Part`. The first in the table has number 1, because 0 is the stroke."""

    children: tuple[int, ...]
    sketch: Sketch
    shift: int
    swing: tuple[int, int]
    hinged: bool


@dataclass(frozen=True, eq=False)
class StoredObject:
    """What a `Composite` cannot work out from its root."""

    root: int
    kind: str
    zoom: float
    scales: tuple[float, ...]
    threshold: float
    verifier: Verifier | None = None
    appearance: Appearance | None = None
    profile: Profile | None = None
    evidence: Evidence | None = None

    def restored(self, root: Part, settings: Settings) -> Composite:
        """Return the template, given the part that `root` numbers."""
        bare = Composite.of(root, settings, zoom=self.zoom, scales=self.scales)
        return replace(bare, **{name: getattr(self, name) for name in COPIED})


COPIED = [field.name for field in fields(StoredObject) if field.name != "root"]


@dataclass(frozen=True, eq=False)
class StoredHierarchy:
    """A `Hierarchy`, whose layers list the numbers of their parts."""

    objects: tuple[StoredObject, ...]
    layers: tuple[tuple[int, ...], ...]
    parts: tuple[StoredPart, ...]
    settings: Settings
    marks: tuple[Marks, ...] = ()
    examples_seen: tuple[str, ...] = ()

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> "StoredHierarchy":
        """Return a hierarchy with numbers in place of its references."""
        number = hierarchy.numbers.__getitem__
        objects = tuple(
            StoredObject(number(t.root), **{name: getattr(t, name) for name in COPIED})
            for t in hierarchy.templates
        )
        parts = tuple(
            StoredPart(tuple(map(number, p.children)), p.sketch, p.shift, p.swing, p.hinged)
            for p in list(hierarchy.numbers)[1:]
        )
        layers = tuple(tuple(map(number, layer)) for layer in hierarchy.layers[1:])
        return cls(
            objects, layers, parts, hierarchy.settings, hierarchy.marks, hierarchy.examples_seen
        )

    def restored(self) -> Hierarchy:
        """Return the hierarchy. A part can name only earlier ones, so there is no cycle."""
        require_within("the number of parts", len(self.parts), 0, MAX_PARTS)
        parts = [stroke(2 * self.settings.strokes.orientations)]

        def named(numbers: tuple[int, ...], first: int = 1) -> tuple[Part, ...]:
            known = numbers and all(first <= number < len(parts) for number in numbers)
            require(known, "a part is missing, or comes after its parent")
            return tuple(parts[number] for number in numbers)

        for one in self.parts:
            children, turns = named(one.children, first=0), parts[0].turns
            parts.append(Part(children, one.sketch, turns, one.shift, one.swing, one.hinged))
        templates = (one.restored(named((one.root,))[0], self.settings) for one in self.objects)
        hierarchy = Hierarchy.of(templates, ((parts[0],), *map(named, self.layers)), self.settings)
        return replace(hierarchy, marks=self.marks, examples_seen=self.examples_seen)
