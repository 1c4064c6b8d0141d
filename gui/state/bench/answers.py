"""Finding what a document asks of a run beyond its estimates. This is work for a worker."""

from collections.abc import Callable
from dataclasses import replace

import solvers
from solvers import InputError, Result
from solvers.inference import LEVEL

from ..document import Document
from . import edits


def answer(result: Result, document: Document, progress: Callable[[float], object] | None = None) -> Result:
    """A question that cannot be answered becomes the first notice, and the verdict stands."""
    if result.run.spec.by:
        return solvers.answered(result, document.frame, progress)
    try:
        result = solvers.answered(result, document.frame)
        if rival := edits.rival(document):
            other = solvers.fit_spec(document.frame, rival, remedies=False)
            result = replace(result, comparison=solvers.compare(result, other))
    except InputError as error:
        return replace(result, notices=[str(error), *result.notices])
    if (found := result.comparison) and found.p is not None and (name := edits.tested(document)):
        reply = f"{name} differs" if found.p < 1 - LEVEL else f"There is no evidence that {name} differs"
        conclusion = f"{reply} between the groups: {found.conclusion.rpartition(': ')[2]}"
        return replace(result, comparison=replace(found, conclusion=conclusion))
    return result
