"""What the chain models have in common: their input, and scikit-learn's protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

UNKNOWN = -1
"""In place of a label that is missing."""

Sequences = Sequence[Any]
"""One array, list or scipy sparse matrix for each sequence, with one entry or row for each position."""


@dataclass(eq=False)
class Estimator:
    """Settings are the fields of a dataclass. What is fitted has a name that ends in an underscore."""

    def predict(self, X: Sequences) -> list[np.ndarray]:
        """The labels of each sequence. Each model defines this.

        Parameters
        ----------
        X : list of arrays
            One for each sequence.

        Returns
        -------
        list of arrays
        """
        raise NotImplementedError

    def score(self, X: Sequences, y: Sequences) -> float:
        """The share of the known labels that are predicted rightly.

        Parameters
        ----------
        X, y : list of arrays
            As for `fit`. Labels of -1 are left out. With two levels of labels, each counts.

        Returns
        -------
        float

        Raises
        ------
        ValueError
            If `X` and `y` are malformed or do not match.
        """
        predicted = self.predict(X)
        labels = np.column_stack([joined_labels(level, offsets_of(predicted)) for level in self._levels(y)])
        return float((np.concatenate(predicted).reshape(labels.shape) == labels)[labels != UNKNOWN].mean())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings.

        Parameters
        ----------
        deep : bool, default True
            Ignored: scikit-learn passes it, but no model holds another.

        Returns
        -------
        dict
            Each setting by its name.
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change settings, and keep what is fitted.

        Parameters
        ----------
        **settings
            New values, by name.

        Returns
        -------
        Estimator
            This model.

        Raises
        ------
        TypeError
            If the model has no setting of that name.
        """
        vars(self).update(replace(self, **settings).get_params())
        return self

    def _levels(self, y: Sequences) -> list[Sequences]:
        """The labels at each level, of which most models have one."""
        return [y]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))


def offsets_of(sequences: Sequences) -> np.ndarray:
    """Where each sequence starts when they are laid end to end, and where the last one ends."""
    lengths = [np.shape(sequence)[:1] for sequence in sequences]
    if not lengths or min(lengths) < (1,):
        raise ValueError("expected a list of sequences, each with at least one position")
    return np.cumsum([(0,), *lengths], dtype=np.int64)


def split(joined: np.ndarray, offsets: np.ndarray) -> list[np.ndarray]:
    return np.split(joined, offsets[1:-1])


def joined_features(X: Sequences, width: int | None = None) -> tuple[Any, np.ndarray]:
    """One matrix (positions, features), sparse if any sequence is, and the sequences' offsets in it."""
    from scipy import sparse

    offsets = offsets_of(X)
    shapes = {np.shape(x)[1:] for x in X} | ({(width,)} if width else set())
    if len(shapes) > 1 or len(shapes.pop()) != 1:
        raise ValueError(f"each sequence must have the shape (length, {width or 'features'})")
    if any(map(sparse.issparse, X)):
        features = sparse.vstack([sparse.csr_array(x) for x in X], format="csr", dtype=float)
    else:
        features = np.concatenate(X, dtype=float)
    if not np.isfinite(features.sum()):
        raise ValueError("the features hold a nan or an infinity")
    return features, offsets


def joined_labels(y: Sequences, offsets: np.ndarray) -> np.ndarray:
    if not np.array_equal(offsets_of(y), offsets):
        raise ValueError("y must have one label for each position of each sequence of X")
    labels = np.concatenate(y)
    if labels.ndim != 1 or labels.dtype.kind not in "biu" or labels.min() < UNKNOWN or labels.max() == UNKNOWN:
        raise ValueError(f"labels must be integers from 0 up, or {UNKNOWN} for some that are missing")
    return labels.astype(np.int64)


def numbered_labels(y: Sequences, offsets: np.ndarray, missing: bool) -> tuple[np.ndarray, np.ndarray]:
    """The labels that occur, and each position's place among them. `missing` says whether UNKNOWN is allowed."""
    labels = joined_labels(y, offsets)
    known = labels != UNKNOWN
    if not missing and not known.all():
        raise ValueError("this model needs every label; ChainCRF can sum over missing ones")
    classes = np.unique(labels[known])
    return classes, np.where(known, np.searchsorted(classes, labels), UNKNOWN)


def contradicted(labels: np.ndarray, state_labels: np.ndarray) -> np.ndarray:
    """(positions, states): where a position's label is known, and is not that of the state."""
    return (labels[:, None] != state_labels) & (labels[:, None] != UNKNOWN)


def require_one_of(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
