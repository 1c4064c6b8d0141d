"""The whole way from a table to a result, in one call."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import fields
from time import monotonic
from typing import Any

lazy from pandas import DataFrame

from .answers import fit_by, with_answers
from .core.phrases import figure
from .core.spec import Spec
from .formulas import as_pandas
from .models import build
from .models.typed import with_curve
from .numerics.budget import Budget
from .numerics.cancellation import cancel_when
from .optimize.methods import Status
from .remedies import try_remedies
from .result import Result, diagnose
from .run import Run

NEWS_INTERVAL = 0.1  # Seconds.


def fit(
    frame: DataFrame | None, model: str, formula: str, *, remedies: bool = True, **settings: Any
) -> Result:
    """Fit a model, and say how it went. `frame` is None for a function.

    The keywords are the command line's options: method, start, fix, bound, exclude, max_iter, tol, seed,
    where, by, against, predict, invert, robust, curve, and the model's own, such as family or maximize.
    Bad input raises `InputError`.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    if curve := given.pop("curve", None):
        named = with_curve(Spec(model, formula), curve, as_pandas(frame))
        formula, given["bound"] = named.formula, {**named.bound, **given.get("bound", {})}
    general = {entry.name: given.pop(entry.name) for entry in fields(Spec) if entry.name in given}
    options = general.pop("options", {}) | given
    return fit_spec(
        frame, Spec.from_dict({"model": model, "formula": formula, "options": options, **general}), remedies
    )


def fit_spec(
    frame: DataFrame | None,
    spec: Spec,
    remedies: bool = True,
    source: Sequence[str] = (),
    progress: Callable[[str], object] = lambda news: None,
) -> Result:
    """`progress` is told how things stand, in a few words, several times a second."""

    def telling(news: Callable[[], str]) -> AbstractContextManager[None]:
        due = 0.0

        def tell() -> bool:
            nonlocal due
            if (now := monotonic()) >= due:
                due = now + NEWS_INTERVAL
                progress(news())
            return False

        return cancel_when(tell)  # It is asked at every checkpoint.

    frame = as_pandas(frame)
    if spec.by:
        return fit_by(frame, spec, source if remedies else None, progress)
    # Building a problem from the user's code makes calls too.
    with telling(lambda: "Looking for a start"), Budget().active():
        run = Run(build(frame, spec), spec)
    with telling(lambda: _standing(run)):
        result = with_answers(diagnose(run.finish()), frame, spec)
    with telling(lambda: f"{result.title}. Trying remedies"):
        return try_remedies(result, frame, source) if remedies else result


def _standing(run: Run) -> str:
    if not len(run.trace):
        return "Starting"
    reached = (
        f"Iteration {len(run.trace) - 1:,}: {run.problem.objective.name} {figure(run.trace.objective[-1], 7)}"
    )
    return reached if run.status == Status.RUNNING else f"{reached}. Checking"
