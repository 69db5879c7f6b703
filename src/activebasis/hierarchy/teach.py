"""Teaching a hierarchy: it obeys marks and learns a correction, but gains no trees."""

from collections.abc import Sequence

from activebasis.errors import require
from activebasis.hierarchy.find import propose_objects
from activebasis.learning.examples.labels import Labels
from activebasis.learning.teaching.lessons import Lesson
from activebasis.learning.teaching.teach import teach
from activebasis.reading.pages import one_page
from activebasis.templates.template import Dictionary


def teach_hierarchy(hierarchy: Dictionary, lessons: Sequence[Lesson]) -> Dictionary:
    """Return a hierarchy that has learned some lessons about its own kinds."""
    require(hierarchy.templates, "this hierarchy has no kinds to teach; learn it from examples")
    require(
        hierarchy.fitted, "this hierarchy cannot be taught, as it is in format 1; learn it again"
    )
    for one in lessons:
        for kind in one.names if isinstance(one, Labels) else [one.kind]:
            new = (
                f"a hierarchy cannot be taught the new kind {kind!r}; learn it again with examples"
            )
            require(not kind or kind in hierarchy.kinds, f"{one_page(one.image)}: {new}")
    return teach(hierarchy, lessons, propose_objects)
