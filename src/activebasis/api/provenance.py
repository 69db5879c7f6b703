"""The record of how a result was made, and the same as a paragraph for a paper."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import msgspec

from activebasis import __version__
from activebasis.analysis.rules import Rules
from activebasis.analysis.summary import FOLDER, Study
from activebasis.api.finding import floors_of
from activebasis.appearance.network import score_digest
from activebasis.arrays import Array
from activebasis.files.model_file import encode_model
from activebasis.method import Method
from activebasis.names import counted

TEMPLATES = (
    "matches active basis templates (Hong, Si, Hu, Zhu and Wu, Quarterly of Applied Mathematics "
    "72(2), 2014)"
)
HOW = {
    "counting": f"{TEMPLATES} and scores them with a small convolutional network",
    "hierarchy": "matches hierarchies of active basis templates (Kortylewski, Blumer and Vetter)",
    "exact": "fits the edges of an example as a rigid part",
}
"""What a paper should say of each method but Hong's."""
DIGITS = 20
"""Of a digest: 80 bits, which no two values share by chance."""


def digest(value: object) -> str:
    """Return a short name for a value, fit for a file or an address."""
    return hashlib.sha256(msgspec.msgpack.encode(value)).hexdigest()[:DIGITS]


def release() -> str:
    """Return the package's version, with a digest of its weights."""
    return f"{__version__}+{score_digest()}"


def model_digest(model: Method) -> str:
    """Return the SHA-256 of a model's file."""
    return hashlib.sha256(encode_model(model)).hexdigest()


@dataclass(frozen=True)
class Run:
    """All that decides a run's results, the images aside."""

    model: Method
    rules: Rules
    study: Study = field(default_factory=Study)
    controls: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of `find` that were given."""
    command: str | None = None
    excluded: Sequence[str] = ()

    @property
    def floors(self) -> Array:
        """Each template's least score under the controls."""
        return floors_of(self.model, self.controls)

    def record(self, **results: object) -> dict[str, Any]:
        """Return what run.json holds, with some figures of the result."""
        model, study = self.model, self.study
        return {
            "version": __version__,
            "release": release(),
            "command": self.command,
            "model": {
                "sha256": model_digest(model),
                "method": type(model).__name__.lower(),
                "kinds": model.kinds,
                "thresholds": model.thresholds.tolist(),
                "channel": model.settings.channel,
                "corrected_images": len(model.marks),
            },
            "rules": asdict(self.rules),
            "controls": self.controls,
            "group": study.group,
            "gates": {gate.name: str(gate) for gate in study.gates},
            "sheet": study.sheet and study.sheet.name,
            "excluded": self.excluded,
            **results,
        }

    def methods(self, record: Mapping[str, Any]) -> str:
        """Return a paragraph on a record that has `images`, `objects`, `left_out` and `linked`."""
        model, study, taught = record["model"], self.study, len(self.model.marks)
        digits = 3 if self.controls.get("min_score") is None else 15
        thresholds = sorted({round(floor, digits) for floor in self.floors.tolist()})
        left_out = ", ".join(f"{count:,} {why}" for why, count in record["left_out"].items())
        grouped = "their folders" if study.group == FOLDER else f"`{study.group or 'group'}`"
        sentences = [
            f"Objects ({', '.join(model['kinds']) or 'none learned'}) were found in "
            f"{counted(record['images'], 'image')} with activebasis {__version__}, which "
            f"{HOW.get(model['method'], TEMPLATES)}, using one model "
            f"(SHA-256 {model['sha256'][:12]}) for all images.",
            thresholds and f"The least score was {' or '.join(f'{t:g}' for t in thresholds)}.",
            taught and f"The model was corrected on {counted(taught, 'image')}.",
            *self.rules.sentences(),
            (most := self.controls.get("max_count")) and f"At most {most} counted in an image.",
            record["linked"] and "An object was linked through a stack's slices, and counted once.",
            self.excluded and f"The count excludes {counted(len(self.excluded), 'image')}.",
            f"In all, {record['objects']:,} objects were counted"
            + (f" (left out: {left_out})." if left_out else "."),
            *(f"An object was called {gate.name} if {gate}." for gate in study.gates),
            study.sheet
            and study.sheet.has_dilutions
            and "CFU/mL is the count times the dilution factor, over the volume plated.",
            study.is_grouped
            and f"Images were grouped by {grouped}. With the image as the unit, a group's mean has "
            "a 95% interval by Student's t, and its change from the first group one by Fieller's "
            "method.",
        ]
        return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def record_bytes(record: Mapping[str, Any]) -> bytes:
    """Return a record as indented JSON."""
    text = msgspec.json.encode(record, enc_hook=lambda number: number.tolist())
    return msgspec.json.format(text) + b"\n"
