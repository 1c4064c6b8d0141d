"""Finding what a document asks of a run beyond its estimates. This is work for a worker."""

from dataclasses import replace

import solvers
from solvers import InputError, Result, Run, Spec
from solvers.answers import with_answers
from solvers.inference import LEVEL
from solvers.optimize.methods import Status

from ..document import Document
from . import edits


class Unanswered(str):
    """A notice that says why a question has no answer."""

    question: str  # The field of the spec that asks it.


def _unasked(spec: Spec) -> Spec:
    return replace(spec, predict={}, invert={}, against="")


def only_asks_more(spec: Spec, run: Run) -> bool:
    """Whether it has other questions for the same fit, which then need not be made again."""
    return spec != run.spec and _unasked(spec) == _unasked(run.spec) and run.status != Status.STOPPED


def answer(result: Result, document: Document) -> Result:
    """A question that cannot be answered becomes a notice. The verdict and the other answers stand."""
    spec = result.run.spec
    for question in ("predict", "invert", "against"):
        try:
            if question == "against" and (rival := edits.rival(document)):
                other = solvers.fit_spec(document.frame, rival, remedies=False)
                result = replace(result, comparison=solvers.compare(result, other))
            else:
                only = replace(_unasked(spec), **{question: getattr(spec, question)})
                result = with_answers(result, document.frame, only)
        except InputError as error:
            notice = Unanswered(str(error).removeprefix(f"In --{question}: "))
            notice.question = question
            result = replace(result, notices=[notice, *result.notices])
    if (found := result.comparison) and found.p is not None and (name := edits.tested(document)):
        reply = f"{name} differs" if found.p < 1 - LEVEL else f"There is no evidence that {name} differs"
        conclusion = f"{reply} between the groups: {found.conclusion.rpartition(': ')[2]}"
        return replace(result, comparison=replace(found, conclusion=conclusion))
    return result


def why_unanswered(result: Result, question: str) -> str:
    return next((n for n in result.notices if isinstance(n, Unanswered) and n.question == question), "")
