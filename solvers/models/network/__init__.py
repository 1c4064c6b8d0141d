"""A feed-forward neural network, fitted by least squares."""

import re
from dataclasses import replace

from ...core.errors import InputError
from ...core.phrases import figure
from ...core.spec import whole
from ...problem import Problem
from ..families.exponential import least_squares
from ..parts.model import WEIGHTS, Model, Option, Question, Request
from ..parts.rows import numeric_response, on_rows, read_design, read_weights, require_size
from .layers import ACTIVATIONS, Perceptron
from .objective import Network, NetworkStarts
from .parts import NetworkChecks, NetworkReport

KINDS = tuple(ACTIVATIONS)
OPTIONS = (
    Option("hidden", "Hidden units", "units in each hidden layer, such as 2 or 4,3", "text", "2"),
    Option("activation", "Activation", "what each hidden unit applies", "choice", "tanh", KINDS),
    Option(
        "output_activation",
        "Output activation",
        "what the output unit applies",
        "choice",
        "linear",
        KINDS,
        advanced=True,
    ),
    Option("no_bias", "No biases", "leave out every unit's constant term", "switch", advanced=True),
    Option("decay", "Weight decay", "shrink the standardised weights; 0.01 is mild", "number", advanced=True),
    WEIGHTS,
)


def _build(request: Request) -> Problem:
    options, everything = request.options, (0, len(request.spec.formula))
    sizes = re.split(r"\s*[,\s]\s*", options["hidden"].strip())
    hidden = [whole(size, "Each hidden layer's size (--hidden 2, or 4,3)", 1) for size in sizes]
    if (decay := options["decay"] or 0.0) < 0:
        raise InputError("The weight decay (--decay) must not be negative. Try 0.01.")
    design, bias = read_design(request), not options["no_bias"]
    if design.offset is not None:
        raise InputError("A network has no offset. Subtract it from the response instead.", everything)
    if bias and not design.has_intercept:
        raise InputError("To leave out a network's biases, use --no-bias instead of - 1.", everything)
    if not (inputs := len(design.names) - design.has_intercept):
        raise InputError("A network needs at least one input, as in y ~ x.", everything)
    output = ACTIVATIONS[options["output_activation"]]
    net = Perceptron([inputs, *hidden, 1], ACTIVATIONS[options["activation"]], output, bias)
    require_size(net.size, "This network")

    assert design.response is not None
    name, levels = design.response.name, design.response.levels
    if levels and len(levels) == 2:
        design.notices.append(f"{name} counts as 1 where it is {levels[1]}, and 0 where it is {levels[0]}.")
        design = replace(design, response=replace(design.response, levels=None))
    response, weights = numeric_response(design), read_weights(request, design.selection)
    if response.min() < output.span[0] or response.max() > output.span[1]:
        design.notices.append(
            f"{name} runs from {figure(response.min())} to {figure(response.max())}, beyond what a "
            f"{options['output_activation']} output can reach. Rescale it, or use a linear output."
        )
    if design.has_intercept and not bias:
        terms = [replace(term, indices=tuple(i - 1 for i in term.indices)) for term in design.terms[1:]]
        names, matrix = design.names[1:], design.matrix[:, 1:]
        design = replace(design, names=names, matrix=matrix, terms=tuple(terms), has_intercept=False)
    network = Network(request.spec, design, least_squares(response, weights), net, decay)
    checks, report = NetworkChecks(network), NetworkReport(network)
    return on_rows(design.selection, design.notices, network, NetworkStarts, checks, report)


NETWORK = Model(
    "network",
    "Neural network",
    "Layers of simple units, fitted by least squares.",
    "y ~ a + b + c",
    _build,
    lambda columns: columns.regression(columns.numbers, 3) if len(columns.usable) > 1 else None,
    OPTIONS,
    question=Question.CURVE,
)
