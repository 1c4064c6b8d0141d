"""Principal and independent components: the best direction through a cloud of points."""

from ..parts.model import Columns, Model, Option, Question
from . import ica, pca

COMPONENT = Option("component", "Component", "which one to find; the earlier ones are taken out", "whole", 1)


def _propose(columns: Columns) -> str | None:
    chosen = columns.measured if len(columns.measured) > 1 else columns.numbers
    return f"~ {' + '.join(chosen[:8])}" if len(chosen) > 1 else None


PCA = Model(
    "pca",
    "Principal component",
    "The direction in which the columns vary most.",
    "~ a + b + c",
    pca.build,
    _propose,
    (
        COMPONENT,
        Option("standardize", "Standardise", "give every column an sd of 1 first", "switch", False),
        Option("all_components", "List all components", "report each one's variance and loadings", "switch"),
    ),
    question=Question.STRUCTURE,
)
ICA = Model(
    "ica",
    "Independent component",
    "Unmixes a source: the blend of the columns that looks least like a normal distribution.",
    "~ a + b",
    ica.build,
    _propose,
    (COMPONENT,),
    question=Question.STRUCTURE,
)
