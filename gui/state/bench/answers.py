"""Finding what a document asks of a run beyond its estimates. This is work for a worker."""

import re
from dataclasses import replace

import solvers
from solvers import InputError, Result, Spec
from solvers.answers import with_answers
from solvers.core.spec import flag
from solvers.inference import LEVEL
from solvers.optimize.methods import Status

from ..document import Document
from . import edits

CONTROLS = {"--where": "Filter the rows", "--by": "Groups", "--robust": "Robust"}


class Unanswered(str):
    """A notice that says why a question has no answer."""

    question: str  # The field of the spec that asks it.


def _unasked(spec: Spec) -> Spec:
    return replace(spec, predict={}, invert={}, against="")


def serves(result: Result, spec: Spec) -> bool:
    """Whether it is the whole fit of that spec, which may ask other questions of it."""
    return _unasked(spec) == _unasked(result.run.spec) and result.run.status != Status.STOPPED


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
            notice = Unanswered(in_window_words(str(error).removeprefix(f"In --{question}: "), spec))
            notice.question = question
            result = replace(result, notices=[notice, *result.notices])
    if (found := result.comparison) and found.p is not None and (name := edits.tested(document)):
        reply = f"{name} differs" if found.p < 1 - LEVEL else f"There is no evidence that {name} differs"
        conclusion = f"{reply} between the groups: {found.conclusion.rpartition(': ')[2]}"
        return replace(result, comparison=replace(found, conclusion=conclusion))
    return result


def in_window_words(message: str, spec: Spec) -> str:
    """With the titles of controls in place of the command line's flags."""
    model = solvers.MODELS.get(spec.model)
    titles = CONTROLS | {flag(option.name): option.label for option in (model.options if model else ())}
    return re.sub(
        r"--[a-z][\w-]+", lambda name: f"“{titles[name[0]]}”" if name[0] in titles else name[0], message
    )


def why_unanswered(result: Result, question: str) -> str:
    return next((n for n in result.notices if isinstance(n, Unanswered) and n.question == question), "")
