"""From the form's spec to a run that is ready to go. This is called on worker threads."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import solvers

if TYPE_CHECKING:
    from pandas import DataFrame

    from solvers import Problem, Run, Spec


def prepare(frame: DataFrame | None, spec: Spec, known: Problem | None, forgiving: bool = False) -> Run:
    """Reuses the known problem if it serves.

    `forgiving` drops the starts, fixed values and bounds of parameters that the formula no longer has.
    """
    if known is not None and known.spec.same_problem(spec):
        problem = known
    else:
        try:
            problem = solvers.build(frame, spec)
        except solvers.InputError:
            if not (forgiving and (spec.start or spec.fix or spec.bound)):
                raise
            names = solvers.build(frame, replace(spec, start={}, fix={}, bound={})).names
            problem = solvers.build(frame, _only(names, spec))
    return solvers.Run(problem, _only(problem.names, spec) if forgiving else spec)


def _only(names: tuple[str, ...], spec: Spec) -> Spec:
    return replace(
        spec,
        start={name: value for name, value in spec.start.items() if name in names},
        fix={name: value for name, value in spec.fix.items() if name in names},
        bound={name: sides for name, sides in spec.bound.items() if name in names},
    )
