"""A step in plain words."""

from ...optimize.methods import Status, Step
from ...run import Run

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
