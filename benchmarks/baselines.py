"""The classifiers that ours are held against. Each takes a split and returns its test labels."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from skimage.feature import hog
from sklearn.cluster import KMeans
from sklearn.svm import SVC

HOG_SIDE = 128
SIFT_AREA = 150**2
SIFT_PATCH, SIFT_STEP = 16, 8
VOCABULARIES = (50, 100, 500)
CLUSTERED = 10_000
"""Descriptors that a vocabulary is learned from."""


@cache
def hog_features(path: Path) -> np.ndarray:
    """Return HOG of the image squeezed to a square: 8x8 cells, 9 bins and 2x2 blocks."""
    square = cv2.resize(_gray(path), (HOG_SIDE, HOG_SIDE), interpolation=cv2.INTER_AREA)
    return hog(square, 9, (16, 16), (2, 2)).astype(np.float32)


def hog_svm(train: Sequence[Path], labels: np.ndarray, test: Sequence[Path]) -> np.ndarray:
    known, unknown = (np.array([hog_features(path) for path in paths]) for paths in (train, test))
    return _svm(known @ known.T, labels, unknown @ known.T)


@cache
def dense_sift(path: Path) -> np.ndarray:
    """Return descriptors of 16x16 patches, 8 pixels apart, in the image at 150² pixels."""
    gray = _gray(path)
    zoom = np.sqrt(SIFT_AREA / gray.size)
    gray = cv2.resize(gray, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    ys, xs = (range(SIFT_PATCH // 2, n - SIFT_PATCH // 2 + 1, SIFT_STEP) for n in gray.shape)
    # OpenCV's descriptor spans six times its key point's size.
    points = [cv2.KeyPoint(x, y, SIFT_PATCH / 6, 0) for y in ys for x in xs]
    return cv2.SIFT_create().compute(gray, points)[1].astype(np.uint8)


def sift_svms(
    train: Sequence[Path], labels: np.ndarray, test: Sequence[Path]
) -> dict[str, np.ndarray]:
    """Return the labels of each of the six classifiers of Hong et al., §4.2, by its name."""
    pool = np.concatenate([dense_sift(path) for path in train])
    sample = np.random.default_rng(0).permutation(pool)[:CLUSTERED].astype(np.float32)
    predicted = {}
    for words in VOCABULARIES:
        centres = KMeans(words, init="random", n_init=1, max_iter=10, random_state=0).fit(sample)
        known, unknown = (_histograms(paths, centres.cluster_centers_) for paths in (train, test))
        # Histograms that sum to 1 are so short that C = 1 would leave a linear SVM unfitted.
        gain = 1 / np.mean(np.square(known).sum(1))
        linear = [gain * rows @ known.T for rows in (known, unknown)]
        shared = [1 - cdist(rows, known, "cityblock") / 2 for rows in (known, unknown)]
        for name, (fitted, tested) in {"linear": linear, "intersection": shared}.items():
            predicted[f"{words} {name}"] = _svm(fitted, labels, tested)
    return predicted


def _histograms(paths: Sequence[Path], centres: np.ndarray) -> np.ndarray:
    half = np.square(centres).sum(1) / 2
    nearest = ((dense_sift(path) @ centres.T - half).argmax(1) for path in paths)
    return np.array([np.bincount(words, minlength=len(centres)) / len(words) for words in nearest])


def _svm(known: np.ndarray, labels: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Train one SVM against the rest for each class, on a kernel matrix."""
    classes, known, unknown = np.unique(labels), known.astype(float), unknown.astype(float)
    machines = (SVC(C=10, kernel="precomputed").fit(known, labels == c) for c in classes)
    margins = [unknown[:, m.support_] @ m.dual_coef_[0] + m.intercept_ for m in machines]
    return classes[np.argmax(margins, axis=0)]


def _gray(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
