"""scikit-learn estimators that take lists of images, as paths or arrays."""

from activebasis.estimators.classifier import ShapeClassifier
from activebasis.estimators.features import TemplateFeatures
from activebasis.estimators.hierarchy import HierarchyFeatures

__all__ = ["HierarchyFeatures", "ShapeClassifier", "TemplateFeatures"]
