"""Between the classes that are used at run time and the structures of the file."""

from dataclasses import fields, is_dataclass, replace
from types import SimpleNamespace
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict

from activebasis.analysis.regions import Regions
from activebasis.analysis.rules import Rules
from activebasis.appearance.crops import Crop
from activebasis.appearance.residual import Answer, Lessons
from activebasis.counting.method import Counting
from activebasis.errors import require, require_within
from activebasis.exact.gauge import Gauge
from activebasis.exact.method import Exact
from activebasis.exact.pattern import Pattern, Rigid
from activebasis.files import schema
from activebasis.hierarchy.model import Composite, Hierarchy
from activebasis.hierarchy.part import Part, stroke
from activebasis.hierarchy.verifier import Verifier
from activebasis.hierarchy.whitened import WhitenedTemplate
from activebasis.hong.method import Hong
from activebasis.method import Method
from activebasis.strokes.tones import Tones
from activebasis.templates.marks import Marks
from activebasis.templates.patch import Appearance, Patch
from activebasis.templates.profile import Profile, Typical
from activebasis.templates.sketch import Sketch
from activebasis.templates.template import Template, Trial

MAX_PARTS = 5000
FLAT: dict[type, type] = {Counting: schema.Counting, Exact: schema.Exact, Hong: schema.Hong}
CLASSES: dict[type, type] = {
    schema.Answer: Answer,
    schema.Appearance: Appearance,
    schema.Counted: Template,
    schema.Crop: Crop,
    schema.Gauge: Gauge,
    schema.WhitenedTemplate: WhitenedTemplate,
    schema.Lessons: Lessons,
    schema.Marks: Marks,
    schema.Patch: Patch,
    schema.Pattern: Pattern,
    schema.Profile: Profile,
    schema.Regions: Regions,
    schema.Rigid: Rigid,
    schema.Rules: Rules,
    schema.Sketch: Sketch,
    schema.Template: Template,
    schema.Tones: Tones,
    schema.Trial: Trial,
    schema.Typical: Typical,
    schema.Verifier: Verifier,
    **{structure: method for method, structure in FLAT.items()},
}
"""The class that takes each structure's fields."""


def stored(model: Method) -> Any:
    """Return a model as the file holds it."""
    if not isinstance(model, Hierarchy):
        return _as(FLAT[type(model)], model)
    number = model.numbers.__getitem__
    return _as(
        schema.Hierarchy,
        model,
        templates=[_as(schema.Composite, t, root=number(t.root)) for t in model.templates],
        parts=[
            _as(schema.Part, p, children=[*map(number, p.children)]) for p in [*model.numbers][1:]
        ],
        layers=[[*map(number, layer)] for layer in model.layers[1:]],
    )


def _as(structure: Any, source: object, **others: object) -> Any:
    own = {
        name: getattr(source, name) for name in structure.__struct_fields__ if name not in others
    }
    if own.get("rules") == Rules():  # The file of a model without rules has no such key.
        del own["rules"]
    plain = {name: _plain(value) for name, value in (own | others).items()}
    return msgspec.convert(plain, structure, from_attributes=True, dec_hook=lambda _, array: array)


def _plain(value: Any) -> Any:
    """Return a value with Python's numbers in place of NumPy's, which msgspec refuses."""
    if is_dataclass(value):
        return SimpleNamespace(
            **{own.name: _plain(getattr(value, own.name)) for own in fields(value)}
        )
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def restored(value: Any) -> Any:
    """Return what a structure stands for, with every number checked."""
    if isinstance(value, schema.Hierarchy):
        return _hierarchy(value)
    if type(value) in CLASSES:
        return CLASSES[type(value)](**_fields(value))
    return tuple(map(restored, value)) if isinstance(value, tuple) else value


def _fields(structure: msgspec.Struct) -> dict[str, Any]:
    own = {name: restored(value) for name, value in asdict(structure).items()}
    return own | {"rules": own["rules"] or Rules()} if "rules" in own else own


def _hierarchy(own: schema.Hierarchy) -> Hierarchy:
    """Return a hierarchy. A part can name only earlier ones, so there is no cycle."""
    require_within("the number of parts", len(own.parts), 0, MAX_PARTS)
    parts = [stroke(2 * own.settings.strokes.orientations)]

    def named(numbers: tuple[int, ...], first: int = 1) -> tuple[Part, ...]:
        known = numbers and all(first <= number < len(parts) for number in numbers)
        require(known, "a part is missing, or comes after its parent")
        return tuple(parts[number] for number in numbers)

    def composite(one: schema.Composite) -> Composite:
        given: dict[str, Any] = _fields(one) | {"root": named((one.root,))[0]}
        bare = Composite.of(
            given["root"], given["verifier"], own.settings, zoom=one.zoom, scales=one.scales
        )
        return replace(bare, **given)

    for one in own.parts:
        children, turns = named(one.children, first=0), parts[0].turns
        parts.append(Part(children, restored(one.sketch), turns, one.shift, one.swing, one.hinged))
    layers = (parts[0],), *map(named, own.layers)
    templates = tuple(map(composite, own.templates))
    rules = restored(own.rules) or Rules()
    hierarchy = replace(Hierarchy.of(templates, layers, own.settings), rules=rules)
    return replace(hierarchy, marks=restored(own.marks), examples_seen=own.examples_seen)
