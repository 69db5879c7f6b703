"""The saved form of what the estimators learn. Both files and pickles hold it."""

from typing import Any, Self

import msgspec
from sklearn.base import BaseEstimator

from activebasis.arrays import Array
from activebasis.estimators.pooling import Pooling, PoolingName
from activebasis.estimators.vocabulary import Vocabulary
from activebasis.estimators.whitening import Whitening
from activebasis.files import schema
from activebasis.files.arrays import as_json, from_json
from activebasis.files.model_file import VERSION
from activebasis.files.stored import restored, stored
from activebasis.hierarchy.bottom_up import Layers
from activebasis.hierarchy.model import Hierarchy
from activebasis.settings import Settings


class StoredVocabulary(schema.Stored):
    """A `Vocabulary`."""

    dictionary: schema.Hong
    side: float
    pooling: PoolingName

    @classmethod
    def of(cls, own: Vocabulary) -> Self:
        return cls(dictionary=stored(own.dictionary), side=own.side, pooling=own.pooling)

    def restored(self) -> Vocabulary:
        return Vocabulary(restored(self.dictionary), self.side, self.pooling)


class StoredWhitening(schema.Stored):
    """A `Whitening`."""

    mean: Array
    matrix: Array
    power: float = 1.0

    @classmethod
    def of(cls, own: Whitening | None, digits: int = 12) -> Self | None:
        if own is None:
            return None
        mean, matrix = (array.astype(float).round(digits) for array in (own.mean, own.matrix))
        return cls(mean=mean, matrix=matrix, power=own.power)

    def restored(self) -> Whitening:
        return Whitening(self.mean.astype("f"), self.matrix.astype("f"), self.power)


def stored_parts(layers: Layers, settings: Settings) -> Any:
    """Return layers of parts as a hierarchy with no objects."""
    return stored(Hierarchy.of((), layers, settings))


def restored_parts(parts: schema.Hierarchy) -> tuple[Layers, Settings]:
    """Return what `stored_parts` was given."""
    return restored(parts).layers, parts.settings


class Learned(schema.Stored):
    """An estimator's settings and fitted attributes, as a pickle holds them."""

    version: int
    settings: Settings | None
    vocabulary: StoredVocabulary | None = None
    parts: schema.Hierarchy | None = None
    whitening: StoredWhitening | None = None


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Pickles through its saved form, so that a pickle names only the public classes."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith(f"{__package__}."):
            cls.__module__ = str(__package__)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        learned = Learned(version=VERSION, settings=state.pop("settings"))
        learned.whitening = StoredWhitening.of(state.pop("whitening_", None))
        if "vocabulary_" in state:
            learned.vocabulary = StoredVocabulary.of(state.pop("vocabulary_"))
        if "layers_" in state:
            learned.parts = stored_parts(state.pop("layers_"), state.pop("settings_"))
            state["pooling_"] = vars(state["pooling_"])
        return state | {"saved": msgspec.json.encode(learned, enc_hook=as_json)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        learned = msgspec.json.decode(state.pop("saved"), type=Learned, dec_hook=from_json)
        self.__dict__.update(state, settings=learned.settings)
        if learned.vocabulary:
            self.vocabulary_ = learned.vocabulary.restored()
        if learned.parts:
            self.layers_, self.settings_ = restored_parts(learned.parts)
            self.pooling_ = Pooling(**state["pooling_"])
        if learned.vocabulary or learned.parts:
            self.whitening_ = learned.whitening.restored() if learned.whitening else None
