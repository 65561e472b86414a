"""Layers that are computed from data. To add one, subclass `Recipe` and register it in `RECIPES`."""

from loaders.utils.registry import Registry

lazy from .base import Recipe

RECIPES: Registry[Recipe] = Registry(
    "derived layer",
    __name__,
    {
        "coexpression": "numeric:Coexpression",
        "measurements": "numeric:Measurements",
        "comembership": "annotated:Comembership",
        "semantic": "annotated:Semantic",
        "context": "annotated:Context",
    },
)
