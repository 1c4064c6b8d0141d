"""A problem is a table, the keywords of `fit`, and what is known about it without asking the solver."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

THROWN_OFF = "cycling diverging stalled undefined"
LED_ASTRAY = THROWN_OFF + " wrong-extremum local-optimum unfinished"


@dataclass(frozen=True)
class Expected:
    """Words are separated by spaces. Any one verdict and cause will do; every culprit must be named."""

    verdicts: str
    causes: str = ""
    culprits: str = ""
    innocents: str = ""
    period: int | None = None
    at_bound: bool | None = None
    best: float | None = None  # The run, or else its first remedy that keeps the model, must reach this.
    within: float = 0.0  # An absolute tolerance, for a best value of zero.
    estimates: dict = field(default_factory=dict)


def healthy(best, at_bound=False, **more):
    return Expected("converged", best=best, at_bound=at_bound, **more)


def rescued(verdicts, best, **more):
    """An optimum exists, but this method does not reach it from this start."""
    return Expected(verdicts, "start method", best=best, **more)


def reachable(best, **more):
    """A poor start that a careful method may or may not survive."""
    return rescued(LED_ASTRAY + " converged", best, **more)


def unfinished(best, **more):
    return Expected("unfinished", best=best, **more)


def no_optimum(causes, culprits="", innocents=""):
    return Expected("no-optimum", causes, culprits, innocents)


def not_unique(causes, culprits="", innocents="", **more):
    return Expected("not-unique", causes, culprits, innocents, **more)


@dataclass(frozen=True)
class Case:
    name: str
    model: str
    formula: str | Callable
    expected: Expected
    settings: dict
    columns: Callable | None = None

    def frame(self):
        if self.columns is None:
            return None
        # NumPy promises never to change RandomState's stream, which the stored objectives depend on.
        random = np.random.RandomState(zlib.crc32(self.columns.__name__.encode()))
        return pd.DataFrame(self.columns(random))


class Catalogue(list):
    def function(self, name, formula, expected, start, **settings):
        self.append(Case(name, "function", formula, expected, {"start": start, **settings}))

    def fit(self, model, formula, expected, variant="", **settings):
        """Decorate a function that makes columns. Its name names the case and seeds the data."""

        def add(columns):
            name = f"{columns.__name__} {variant}".strip().replace("_", "-").replace(" ", "-")
            self.append(Case(name, model, formula, expected, settings, columns))
            return columns

        return add
