"""Scripts for the regressions with kinks, which general optimisers do not land on."""

from ...geometry.l1 import L1
from ..script import Script
from .terms import Terms, read_terms


def absolute(script: Script) -> None:
    if script.in_r and script.bounded:
        raise script.refuse("least absolute deviations with bounds")
    _define(script)
    if script.in_r:
        script.note("Base R has no median regression, so least squares is reweighted until it settles.")
    else:
        script.note("As a linear programme: each residual is split into a positive and a negative part.")
        script.define_bounds()
    script.add(
        """
        fit <- lm.wfit(design, response, weights)
        least <- 1e-11 * median(abs(fit$residuals)) + 1e-100
        for (step in 1:5000) {
          before <- coef(fit)
          residuals <- response - drop(design %*% before)
          fit <- lm.wfit(design, response, weights / pmax(abs(residuals), least), tol = 1e-15)
          if (all(abs(coef(fit) - before) <= 1e-12 * abs(before))) break
        }
        """,
        """
        rows, count = design.shape
        # The solver's tolerances are absolute, so everything is brought to a size near 1.
        unit, sizes = np.abs(response).mean() or 1, np.abs(design).max(axis=0)
        steps, parts = unit / np.where(sizes, sizes, 1), sparse.eye(rows)
        fit = optimize.linprog(np.concatenate([np.zeros(count), weights, weights]) / weights.mean(),
            A_eq=sparse.hstack([design * steps / unit, parts, -parts]), b_eq=response / unit,
            bounds=[*zip(lower / steps, upper / steps), *[(0, None)] * (2 * rows)])
        """,
    )
    script.finish("coef(fit)", "fit.x[:count] * steps")


def lasso(script: Script) -> None:
    script.refuse_limits()
    geometry = script.problem.geometry
    assert isinstance(geometry, L1)
    has_intercept = _define(script).design.has_intercept
    script.note("What a unit of each coefficient adds to the sum that is held down.")
    script.assign("price", script.numbers(geometry.weights, array=True))
    script.add("share <- weights / sum(weights)", "share = weights / weights.sum()")
    if has_intercept:
        script.add(
            "centre <- c(0, colSums(share * design)[-1])", "centre = np.append(0, share @ design[:, 1:])"
        )
        script.add("design <- sweep(design, 2, centre)", "design = design - centre")
    script.note("Coordinate descent.")
    script.add(
        """
        gram <- crossprod(design, share * design)
        cross <- colSums(share * response * design)
        lasso <- function(penalty) {
          b <- numeric(length(cross))
          for (pass in 1:100000) {
            before <- b
            for (j in which(diag(gram) > 0)) {
              pull <- cross[j] - sum(gram[j, -j] * b[-j])
              b[j] <- sign(pull) * max(abs(pull) - penalty * price[j], 0) / gram[j, j]
            }
            if (all(abs(b - before) <= 1e-11 * abs(b))) break
          }
          b
        }
        """,
        """
        gram, cross = design.T * share @ design, design.T * share @ response

        def lasso(penalty):
            b = np.zeros(len(cross))
            for sweep in range(100000):
                before = b.copy()
                for j in np.flatnonzero(gram.diagonal()):
                    pull = cross[j] - gram[j] @ b + gram[j, j] * b[j]
                    b[j] = np.sign(pull) * max(abs(pull) - penalty * price[j], 0) / gram[j, j]
                if np.allclose(b, before, rtol=1e-11, atol=0):
                    break
            return b
        """,
    )
    if geometry.radius is None:
        script.lines.append("")
        script.assign("penalty", script.number(geometry.strength))
    else:
        script.note("The penalty at which the sum just meets the bound.")
        script.assign("bound", script.number(geometry.radius))
        script.add(
            """
            excess <- function(penalty) sum(price * abs(lasso(penalty))) - bound
            most <- 1.01 * max((abs(cross) / price)[price > 0])
            penalty <- if (excess(0) > 0) uniroot(excess, c(0, most), tol = 1e-14 * most)$root else 0
            """,
            """
            def excess(penalty):
                return price @ np.abs(lasso(penalty)) - bound

            most = 1.01 * max(np.abs(cross[price > 0]) / price[price > 0])
            penalty = optimize.brentq(excess, 0, most, xtol=1e-14 * most) if excess(0) > 0 else 0
            """,
        )
    script.assign("b", "lasso(penalty)")
    if has_intercept:
        script.add("b[1] <- b[1] - sum(centre * b)", "b[0] -= centre @ b")
    script.finish("b", "b")


def _define(script: Script) -> Terms:
    """Defines `design`, `weights`, and `response` less any offset."""
    terms = read_terms(script)
    terms.define(array=True)
    offset = terms.offset()
    script.assign("response", terms.code(terms.left[0]) + (f" - ({offset})" if offset else ""))
    script.define_weights()
    return terms
