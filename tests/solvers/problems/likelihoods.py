"""Typed losses and likelihoods, mixtures and principal components.

Best values are from SciPy's Nelder-Mead, restarted from many points round the generating values, or from
`numpy.linalg.eigvalsh`, or for the quantile loss a linear program.
"""

import numpy as np
from scipy.special import expit

from tests.solvers.problems.catalogue import (
    THROWN_OFF,
    Catalogue,
    Expected,
    healthy,
    no_optimum,
    not_unique,
    reachable,
    rescued,
    unfinished,
)

CASES = Catalogue()
fit = CASES.fit
NORMAL = "-log(sd) - (y - mu)^2/(2*sd^2)"
CAUCHY = "-log(1 + (y - centre)^2)"
NEGATIVE_BINOMIAL = "lgamma(y + size) - lgamma(size) + size*log(size/(size + mu)) + y*log(mu/(size + mu))"


def likelihood(*arguments, **settings):
    return fit("loss", *arguments, maximize=True, **settings)


@likelihood(NORMAL, healthy(-766.16439821))
@likelihood(NORMAL, rescued("undefined", -766.16439821), "from zero spread", start={"mu": 0, "sd": 0})
@likelihood(
    NORMAL, rescued(THROWN_OFF, -766.16439821), "by full steps", start={"mu": 5e4, "sd": 3e4}, method="newton"
)
@fit("loss", NORMAL, no_optimum("unbounded collapse"), "minimised by mistake", start={"mu": 5e4, "sd": 1e4})
def salaries(random):
    return {"y": random.normal(52000, 9000, 80)}


@likelihood(NORMAL, no_optimum("unbounded collapse", "sd"), start={"mu": 4, "sd": 1})
def identical_readings(random):
    return {"y": np.full(10, 4.2)}


@fit("loss", "exp(a + b*k) - y*(a + b*x)", no_optimum("unbounded"))
def a_column_mistyped_as_a_parameter(random):
    x = random.uniform(1, 5, 60)
    return {"x": x, "y": random.poisson(x)}


@likelihood("-t - (y - mu)^2/(2*exp(2*t))", no_optimum("unbounded collapse", "t"))
def identical_readings_on_a_log_scale(random):
    return {"y": np.full(10, 4.2)}


@likelihood("shape*log(rate) - lgamma(shape) + (shape - 1)*log(y) - rate*y", healthy(1121.5157269))
def gamma_in_microseconds(random):
    return {"y": random.gamma(3, 2e-6, 100)}


@likelihood("failed*(log(k/scale) + (k - 1)*log(t/scale)) - (t/scale)^k", healthy(-336.97764753))
def censored_weibull(random):
    life = 1200 * random.weibull(1.8, 60)
    return {"t": np.minimum(life, 1300), "failed": (life < 1300) * 1}


# With a shape below 1 the density is infinite as the threshold reaches the first failure.
@likelihood(
    "log(k/s) + (k - 1)*log((t - onset)/s) - ((t - onset)/s)^k",
    no_optimum("unbounded collapse", "onset"),
    start={"k": 0.8, "s": 5, "onset": 9},
)
def weibull_threshold(random):
    return {"t": 10 + 5 * random.weibull(0.6, 40)}


@likelihood(NEGATIVE_BINOMIAL, healthy(533.89273598))
def overdispersed_counts(random):
    return {"y": random.negative_binomial(2, 0.25, 120)}


@likelihood(NEGATIVE_BINOMIAL, no_optimum("runaway", "size", "mu"), start={"size": 2, "mu": 4})
def underdispersed_counts(random):
    return {"y": random.binomial(10, 0.5, 80)}


@likelihood(
    "lgamma((df + 1)/2) - lgamma(df/2) - log(df)/2 - log(s) - (df + 1)/2*log(1 + ((y - mu)/s)^2/df)",
    no_optimum("runaway", "df", "mu s"),
    start={"df": 5, "mu": 0, "s": 1},
)
def tails_lighter_than_normal(random):
    return {"y": random.uniform(-1, 3, 100)}


@likelihood(
    "-log(v + between)/2 - (y - mu)^2/(2*(v + between))",
    healthy(12.113008144, at_bound=True),
    bound={"between": (0, None)},
)
@likelihood(
    "-log(v + exp(h))/2 - (y - mu)^2/(2*(v + exp(h)))",
    no_optimum("runaway", "h", "mu"),
    "on the log scale",
    start={"mu": 0, "h": 0},
)
def studies_agree_too_well(random):
    v = random.uniform(0.05, 0.2, 12)
    return {"y": random.normal(0.4, 0.4 * np.sqrt(v)), "v": v}


@likelihood(
    "-log(p^2 + q^2)/2 - (y - mu)^2/(2*(p^2 + q^2))",
    not_unique("not-identified", "p q", "mu", best=-55.109026967),
    start={"mu": 0, "p": 1, "q": 2},
)
def two_variances_one_reading_each(random):
    return {"y": random.normal(3, 2, 50)}


@likelihood(CAUCHY, rescued("local-optimum", -25.61316369), start={"centre": 20}, method="newton")
@likelihood(
    CAUCHY, rescued("diverging stalled", -25.61316369), "from outside", start={"centre": 60}, method="newton"
)
def cauchy_with_two_clusters(random):
    return {"y": np.r_[random.normal(0, 0.5, 9), random.normal(20, 0.3, 4)]}


@likelihood("y*(a + b*x) - log(1 + exp(a + b*x))", no_optimum("separation runaway"), start={"a": 0, "b": 0})
def typed_logistic_on_split_data(random):
    x = random.normal(size=30)
    return {"x": x, "y": (x > 0.2) * 1}


@likelihood("y*log(sigmoid(a + b*x)) + (1 - y)*log(1 - sigmoid(a + b*x))", healthy(-33.157584471))
@likelihood(
    "y*log(sigmoid(a + b*x)) + (1 - y)*log(1 - sigmoid(a + b*x))",
    reachable(-33.157584471),
    "from ones",
    start={"a": 1, "b": 1},
)
def typed_logistic(random):
    x = random.uniform(40, 90, 80)
    return {"x": x, "y": random.binomial(1, expit((x - 65) / 8))}


@fit("loss", "max(0.9*(y - a - b*x), -0.1*(y - a - b*x))", healthy(28.648332599))
@fit("loss", "sqrt(1 + (y - a - b*x)^2)", healthy(157.98359331), "pseudo huber")
def fan_of_points(random):
    x = random.uniform(1, 10, 53)
    return {"x": x, "y": 2 + x + x * random.normal(0, 0.5, 53)}


@fit("loss", "abs(y - middle)", not_unique("not-identified", "middle", best=24), start={"middle": 0})
def median_of_an_even_count(random):
    return {"y": [1, 2, 4, 8, 10, 13]}


@fit("mixture", "~ y", healthy(-530.76329405), components=2)
@fit(
    "mixture",
    "~ y",
    unfinished(-530.76329405),
    "cut short",
    components=2,
    method="em",
    max_iter=3,
    start={"mean1": 2, "mean2": 3, "sd1": 2, "sd2": 2, "weight1": 0.5, "weight2": 0.5},
)
def two_humps(random):
    return {"y": np.r_[random.normal(0, 1, 150), random.normal(4.5, 1.2, 100)]}


@fit("mixture", "~ y", healthy(-411.46318449), components=2)
def sharp_spike_on_a_broad_hump(random):
    return {"y": np.r_[random.normal(0, 5, 150), random.normal(2, 0.02, 60)]}


@fit(
    "mixture",
    "~ y",
    no_optimum("collapse"),
    components=2,
    method="em",
    start={"mean1": 0, "mean2": 12, "sd1": 1, "sd2": 1, "weight1": 0.9, "weight2": 0.1},
)
def component_adopts_an_outlier(random):
    return {"y": np.r_[random.normal(size=60), 12]}


@fit("mixture", "~ y", no_optimum("collapse"), components=3)
def three_components_on_three_values(random):
    return {"y": np.repeat([1, 2, 5], [14, 20, 9])}


@fit("pca", "~ a + b + c", healthy(26.722669481))
@fit(
    "pca",
    "~ a + b + c",
    rescued("wrong-extremum", 26.722669481),
    "from the thin axis",
    method="newton",
    start={"a": 0.02, "b": 0.05, "c": 1},
)
def cigar(random):
    return dict(zip("abc", random.normal(size=(3, 70)) * [[5], [2], [0.5]], strict=True))


@fit("pca", "~ a + b + total", healthy(1.9522961045))
def redundant_column_does_no_harm(random):
    a, b = random.normal(size=(2, 40))
    return {"a": a, "b": b, "total": a + b}


@fit("pca", "~ a + b", not_unique("", best=6 / 11))
def points_on_a_circle(random):
    angle = np.arange(12) * np.pi / 6
    return {"a": np.cos(angle), "b": np.sin(angle)}


@fit("loss", "lgamma(k) - k*log(r) - (k - 1)*log(y) + r*y", Expected("undefined", "data"))
@fit("loss", "log(s) + (log(y) - m)^2/(2*s^2)", Expected("undefined", "data"), "as lognormal")
def one_dry_day(random):
    return {"y": np.r_[random.gamma(3, 2, 30), 0]}
