"""A run's steps in plain words: what each did, and how fast they are closing in."""

import numpy as np

from ..core.trace import Trace
from ..optimize.methods import Status, Step
from ..run import Run

RECENT = 200  # The steps from which the rate of convergence is read.
SIMPLEX_MOVES = {
    "reflect": "Reflected the worst corner of the simplex through the others",
    "expand": "Reflected the worst corner of the simplex and, as that paid, went further",
    "contract": "Drew the worst corner of the simplex in towards the others",
    "shrink": "Shrank the whole simplex towards its best corner",
    "restart": "Opened the collapsed simplex out again, in case it had stopped short",
}
ENDINGS = {
    Status.RUNNING: "The next step is being worked out.",
    Status.SETTLED: "The run ends here: the next step would be too small to matter.",
    Status.STUCK: "The run ends here: no step, however short, improves the objective.",
    Status.NO_STEP: "The run ends here: the objective slopes but does not curve, so the step is infinite.",
    Status.UNDEFINED: "The run ends here: the objective or a derivative is not finite at this point.",
    Status.CYCLED: "The run ends here: it has come back to a point that it visited before.",
    Status.ESCAPED: "The run ends here: the objective or the parameters are past any meaningful size.",
    Status.LIMIT: "The run ends here, at its iteration limit.",
    Status.STOPPED: "The run was stopped here.",
}
FULL_STEPS = {
    "fisher": "the full Fisher scoring step",
    "levenberg-marquardt": "the full, undamped step",
    "bfgs": "the full step that its learnt curvature suggested",
    "gradient-descent": "a step along the gradient, sized by the last one",
    "steepest-descent": "the best step along the gradient",
}


def bends_wrongly(step: Step) -> bool:
    return step.model is not None and bool(step.model.values[0] < -1e-8 * abs(step.model.values[-1]))


def step_note(run: Run, iterate: int) -> str:
    """A few words on the step that led to this iterate, such as "full step"; quick enough for a table."""
    if iterate == 0:
        return "start"
    if run.method.needs in ("em", "mm"):
        return f"{run.method.label} step"
    if (step := run.step(iterate - 1)).model is None:
        return run.step(iterate).move
    notes = ["full step"]
    if step.shortened:
        notes = [f"{step.share:.2g} of the full step" if step.radius is None else "held to the trust region"]
    notes += [f"{len(step.rejected)} rejected"] if step.rejected else []
    notes += ["wrong curvature"] if bends_wrongly(step) else []
    notes += ["worse"] if _gain(run, iterate - 1) < 0 else []
    return ", ".join(notes)


def sentence(run: Run, iterate: int) -> str:
    """What the step that leaves this iterate did."""
    if iterate + 1 >= len(run.trace):
        if run.escape is not None:
            return "The step from here lands where the objective or a derivative is not finite."
        return ENDINGS.get(run.status, "The run ends here: more steps would change nothing.")
    gain, name = _gain(run, iterate), run.problem.objective.name
    effect = f"the {name} {'improved' if gain > 0 else 'got worse'} by {abs(gain):.3g}"
    return f"{_action(run, iterate)}; {effect if gain else f'the {name} hardly changed'}."


def convergence_rate(trace: Trace, iterate: int) -> str:
    """As seen in the steps up to this iterate. Empty if they are too few or do not shrink."""
    table = Trace(trace.names, trace.table[max(0, iterate - RECENT) : iterate + 1])
    if len(table) < 2:
        return ""
    with np.errstate(all="ignore"):
        steps = table.step_length[1:]
        # Steps at the level of rounding say nothing about the method.
        steps = steps[steps > 1e-13 * max(np.abs(table.points[-1]).max(), 1e-3 * steps[0])]
        if len(steps) == 1 and table.gradient_norm[-1] <= 1e-9 * table.gradient_norm[0]:
            return "One step reached the answer."
        shrinkage = np.diff(np.log(steps))
    if len(shrinkage) < 2 or not np.isfinite(shrinkage).all():
        return ""
    before, latest = shrinkage[-2:]
    if before < -0.5 and latest < min(1.6 * before, np.log(0.05)):
        return "Quadratic convergence: each step about doubles the number of correct digits."
    # An even number of ratios, so that a zigzag's long and short steps cancel.
    span = max(2, len(shrinkage) // 4 * 2)
    recent, earlier = shrinkage[-span:].mean(), shrinkage[-2 * span : -span]
    if recent > -1e-4:
        return ""
    if len(shrinkage) > 2 and (before + latest) / 2 < min(np.log(0.1), 1.3 * shrinkage[:-2].mean()):
        return "Superlinear convergence: the steps shrink faster and faster."
    if recent > np.log(0.9) and earlier.size and recent > 0.6 * earlier.mean():
        return "Sublinear convergence: the steps shrink more and more slowly."
    digit = np.log(0.1) / recent
    pace = f"one more correct digit every {digit:,.0f} steps" if digit >= 1.5 else "a digit or more a step"
    return f"Linear convergence: each step is about {np.exp(recent):.3g} times the last, {pace}."


def _action(run: Run, iterate: int) -> str:
    if run.method.name == "em":
        return "Shared the rows among the components, then refitted each component to its share"
    if run.method.needs in ("em", "mm"):
        return "Moved to the optimum of a simpler function that touches the objective here"
    if move := run.step(iterate + 1).move:
        return SIMPLEX_MOVES[move]
    if (step := run.step(iterate)).model is None:
        return f"Took one step of {run.method.label}"
    full = FULL_STEPS.get(run.method.name, "the full Newton step")
    action = f"took {full}"
    if step.shortened:
        edge = "went to the edge of the trust region"
        action = f"took {step.share:.2g} of {full}" if step.radius is None else edge
    if count := len(step.rejected):
        action = f"rejected {count} longer {'trial' if count == 1 else 'trials'}, then {action}"
    if bends_wrongly(step):
        if run.method.guarded:
            return f"The curvature here has the wrong sign, so the safeguard chose the way: it {action}"
        opposite = "a maximum" if run.problem.objective.sign > 0 else "a minimum"
        aim = opposite if step.model.values[-1] < 0 else "a saddle"
        return f"The curvature here has the wrong sign, so {full} headed for {aim} of the quadratic model"
    return action[0].upper() + action[1:]


def _gain(run: Run, iterate: int) -> float:
    """Zero if it is only rounding."""
    before, after = map(float, run.trace.objective[iterate : iterate + 2])
    return run.problem.objective.sign * (before - after) if abs(before - after) > 1e-13 * abs(before) else 0.0
