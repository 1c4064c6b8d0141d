"""Standard errors for a typed loss that is no log-likelihood.

For a true likelihood the rows' scores scatter as much as the curvature says: E[s s'] = H. Where White's
(1982) test rejects that, the covariance is the sandwich H^-1 (sum of s s') H^-1 (Huber, 1967).
"""

import numpy as np

from ...core.phrases import figure
from ...numerics.arrays import Array, dot, norm
from ...numerics.passes import pieces
from ...numerics.spectrum import Spectrum, natural_scale
from ...problem import Objective, Sampling
from .formula import Typed

SURE = 3.3  # Standard normal deviates.
EXACT = 1e-8
TESTED_ROWS = 20_000
NOTICE = (
    "This loss does not behave as a log-likelihood of these data would, so the standard errors are sandwich "
    "(robust) ones, which assume only that the rows are independent."
)


def sandwich(loss: Objective, formula: Typed, weights: Array, point: Array) -> Sampling | None:
    local = loss.local(point[None], "exact")
    model, size, count = Spectrum.of(local, natural_scale(local)), loss.geometry.dimension, loss.cost
    if not (model.values > 0).all() or count <= 2 * size:
        return None
    whitening = loss.geometry.frame_at(point) @ model.axes[0] / np.sqrt(model.values[0])
    rows = slice(None, None, 1 + count // TESTED_ROWS)
    scores = (
        whitening.T @ np.nan_to_num(formula.jacobian(point[None], rows).matrix[0]) * np.sqrt(weights[rows])
    )
    # Along each of these axes, and on their average, the squared scores should have a mean of 1.
    squares = (np.linalg.eigh(scores @ scores.T)[1].T @ scores) ** 2 * count**2 / (count - size)
    squares = np.vstack([squares, squares.mean(axis=0)])
    means, tested = squares.mean(axis=1), squares.shape[1] - size
    # Such a mean is about chi-squared over its degrees of freedom, whose cube root is normal (Wilson and
    # Hilferty).
    spread = np.maximum(dot(squares, squares) / squares.shape[1] / means**2 - 1, 2) / tested / 9
    if not (np.abs(np.cbrt(means) - 1 + spread) > SURE * np.sqrt(spread)).any():
        return None
    if _is_count_likelihood(loss, formula, point):
        notice = (
            f"The counts are {'over' if means[-1] > 1 else 'under'}dispersed: they vary "
            f"{figure(means[-1], 2)} times "
            "as much as this likelihood allows, and its standard errors take no account of that."
        )
        return Sampling("exact", notice=notice)
    scatter = np.zeros((len(point), len(point)))
    for _, block in pieces(1, count):
        matrix = np.nan_to_num(formula.jacobian(point[None], block).matrix[0])
        scatter += matrix * weights[block] @ matrix.T
    return Sampling("exact", scatter=scatter * count / (count - size), degrees=count - size, notice=NOTICE)


def _is_count_likelihood(loss: Objective, formula: Typed, point: Array) -> bool:
    """Whether the score has mean zero over the values of some column of counts, with or without log(y!).

    Then it is the data that are at fault, as they would be for the built-in model, and not the loss.
    """
    for name, values in formula.data.items():
        if (values == np.abs(values.round())).all() and values.max() < TESTED_ROWS:
            counts = np.arange(100 + 10 * values.max())
            data = {
                other: np.full(len(counts), column[values.argmax()]) for other, column in formula.data.items()
            }
            terms, scores, _ = Typed(formula.expression, data | {name: counts}, len(counts)).jacobian(
                point[None], slice(None)
            )
            for missing in (0.0, np.cumsum(np.log(counts.clip(1)))):
                logs = -loss.sign * terms[0] - missing
                chances = np.nan_to_num(np.exp(logs - np.nanmax(logs)))
                if norm(np.nan_to_num(scores[0]) @ chances) < EXACT * norm(
                    np.abs(np.nan_to_num(scores[0])) @ chances
                ):
                    return True
    return False
