"""Linear and generalised linear models.

Best values are from R's `glm` (redundant columns dropped, years centred), or by a linear program.
A linear program confirmed each separation, and that it needs every culprit and no innocent.
"""

import numpy as np
from scipy.special import expit, ndtr

from tests.solvers.problems.catalogue import (
    THROWN_OFF,
    Catalogue,
    healthy,
    no_optimum,
    not_unique,
    reachable,
    rescued,
    unfinished,
)

CASES = Catalogue()
fit = CASES.fit


@fit("logistic", "cured ~ sex*drug + age", no_optimum("separation", "sex drug", "age"))
@fit("logistic", "cured ~ sex + drug + age", healthy(-72.42912942), "left out")
def pure_cell_in_an_interaction(random):
    sex, drug = np.tile(["f", "m"], 60), np.repeat(["new", "old"], 60)
    cured = random.binomial(1, 0.5, 120) | ((sex == "m") & (drug == "old"))
    return {"cured": cured, "sex": sex, "drug": drug, "age": random.uniform(20, 70, 120)}


@fit("logistic", "agree ~ u*v + noise", no_optimum("separation", "u v", "noise"))
def signs_agree(random):
    u, v, noise = random.normal(size=(3, 90))
    return {"agree": (u * v > 0) * 1, "u": u, "v": v, "noise": noise}


@fit(
    "glm",
    "passed ~ hours + sleep",
    no_optimum("separation", "hours", "sleep"),
    family="binomial",
    link="probit",
)
def probit_with_ties_on_the_threshold(random):
    hours = np.repeat(np.arange(1, 8), 10)
    passed = np.where(hours == 4, np.arange(70) % 2, hours > 4)
    return {"passed": passed, "hours": hours, "sleep": random.normal(7, 1, 70)}


@fit("logistic", "cbind(dead, alive) ~ dose", no_optimum("separation", "dose"))
@fit(
    "glm",
    "cbind(dead, alive) ~ dose",
    no_optimum("separation", "dose"),
    "cloglog",
    family="binomial",
    link="cloglog",
)
def one_partial_kill(random):
    dead = np.array([0, 0, 0, 7, 20, 20])
    return {"dead": dead, "alive": 20 - dead, "dose": [1, 2, 4, 8, 16, 32]}


@fit("logistic", "cbind(dead, alive) ~ dose", healthy(-2.0115259969))
def two_partial_kills(random):
    dead = np.array([0, 0, 1, 19, 20, 20])
    return {"dead": dead, "alive": 20 - dead, "dose": [1, 2, 4, 8, 16, 32]}


@fit("logistic", "upgraded ~ stamp + visits", no_optimum("separation", "stamp", "visits"))
def split_by_a_timestamp(random):
    stamp = 1.7e9 + 60 * np.arange(50)
    return {"upgraded": (np.arange(50) > 30) * 1, "stamp": stamp, "visits": random.poisson(5, 50)}


@fit("logistic", "event ~ a + b + c + carrier", no_optimum("separation", "carrier", "a b c"))
def two_carriers_in_thousands(random):
    a, b, c = random.normal(size=(3, 4000))
    carrier = (np.arange(4000) < 2) * 1
    return {"event": random.binomial(1, expit(a - b)) | carrier, "a": a, "b": b, "c": c, "carrier": carrier}


@fit("poisson", "claims ~ region + age + offset(log(years))", no_optimum("separation", "region", "age"))
def no_claims_at_the_baseline(random):
    region, years = np.repeat(["a", "b", "c"], 20), random.uniform(1, 5, 60)
    claims = random.poisson(years) * (region != "a")
    return {"claims": claims, "region": region, "years": years, "age": random.uniform(20, 60, 60)}


@fit("poisson", "colonies ~ biocide + ph", no_optimum("separation", "biocide", "ph"))
def growth_only_without_biocide(random):
    biocide = np.repeat([0, 0.5, 1, 2], 8)
    return {
        "colonies": random.poisson(30, 32) * (biocide == 0),
        "biocide": biocide,
        "ph": random.normal(7, 0.3, 32),
    }


@fit("logistic", "y ~ x", healthy(-1.3949368671))
@fit("glm", "y ~ x", healthy(-1.3923510935), "probit", family="binomial", link="probit")
def one_pair_overlaps_by_a_hair(random):
    x = np.r_[np.linspace(-10, -1, 20), 0.001, -0.001, np.linspace(1, 10, 20)]
    return {"y": np.repeat([0, 1], 21), "x": x}


@fit("logistic", "y ~ x - 1", healthy(-12.02099276))
def split_that_needs_the_missing_intercept(random):
    return {"y": np.repeat([0, 1], 10), "x": np.arange(1, 21)}


@fit("logistic", "cbind(faults, sound) ~ heat", healthy(-17.99045962))
def faults_per_million(random):
    heat = np.arange(8)
    faults = random.poisson(2 * np.exp(0.3 * heat))
    return {"faults": faults, "sound": 5_000_000 - faults, "heat": heat}


@fit(
    "linear",
    "y ~ celsius + fahrenheit + wind",
    not_unique("collinear", "celsius fahrenheit", "wind", best=28.776442871),
)
def two_temperature_scales(random):
    celsius, wind = random.normal(15, 6, (2, 40))
    y = celsius - wind + random.normal(size=40)
    return {"y": y, "celsius": celsius, "fahrenheit": 32 + 1.8 * celsius, "wind": wind}


@fit(
    "poisson",
    "cases ~ age + year + born + smokes",
    not_unique("collinear", "age year born", "smokes", best=-173.43097812),
)
def age_period_cohort(random):
    age, year = random.randint(30, 80, 80), random.randint(1990, 2020, 80)
    cases = random.poisson(np.exp(age / 30))
    return {
        "cases": cases,
        "age": age,
        "year": year,
        "born": year - age,
        "smokes": random.binomial(1, 0.3, 80),
    }


@fit("logistic", "y ~ x + batch", not_unique("collinear", "batch", "x", best=-35.861605047))
def constant_column(random):
    x = random.normal(size=60)
    return {"y": random.binomial(1, expit(x)), "x": x, "batch": np.full(60, 7.3)}


@fit(
    "linear",
    "score ~ town + school + hours",
    not_unique("collinear", "town school", "hours", best=2638.4659341),
)
def schools_nested_in_towns(random):
    school, town = np.repeat(list("pqrs"), 10), np.repeat(["east", "west"], 20)
    return {
        "score": random.normal(60, 8, 40),
        "town": town,
        "school": school,
        "hours": random.uniform(0, 9, 40),
    }


@fit("linear", "y ~ left + right", healthy(63.79596429))
def nearly_twin_gauges(random):
    left = random.normal(size=50)
    return {"y": left + random.normal(size=50), "left": left, "right": left + random.normal(0, 1e-5, 50)}


@fit("linear", "level ~ year + I(year^2) + I(year^3)", healthy(0.26635238665))
@fit("poisson", "storms ~ year + I(year^2) + I(year^3)", healthy(-71.032800411), "counts")
def years_cubed(random):
    t = np.linspace(-1, 1, 31)
    level, storms = t**3 - t + random.normal(0, 0.1, 31), random.poisson(np.exp(2 + t - t**3))
    return {"level": level, "storms": storms, "year": np.arange(1990, 2021)}


@fit("poisson", "reads ~ cycle", healthy(-146.39907547, within=1e-3))
def billions_of_counts(random):
    mean = 1e9 * np.exp(0.2 * np.arange(12))
    return {"reads": np.round(random.normal(mean, np.sqrt(mean))), "cycle": np.arange(12)}


@fit("linear", "amps ~ farads", healthy(2.9634871735e-25))
def picoamps(random):
    farads = random.uniform(1, 9, 25) * 1e-15
    return {"amps": 300 * farads + random.normal(0, 1e-13, 25), "farads": farads}


@fit("linear", "y ~ x + g", healthy(0, within=1e-18, estimates={"x": 3}))
def exact_plane(random):
    x = np.arange(12)
    return {"y": 2 + 3 * x + 5 * (x % 2), "x": x, "g": np.tile(["a", "b"], 6)}


@fit("glm", "cost ~ size", healthy(-27.483266809), family="binomial", link="probit")
@fit(
    "glm",
    "cost ~ size",
    reachable(-27.483266809),
    "from the far tail",
    family="binomial",
    link="probit",
    start={"Intercept": 0, "size": -5},
)
def probit_in_the_hundreds(random):
    size = random.uniform(100, 300, 80)
    return {"cost": random.binomial(1, ndtr((size - 200) / 40)), "size": size}


@fit("glm", "mass ~ day", healthy(-7.94234478), family="gaussian", link="log")
def log_link_with_negative_readings(random):
    day = np.arange(30)
    return {"mass": 8 * np.exp(-0.25 * day) + random.normal(0, 0.3, 30), "day": day}


# On the boundary the intercept is 0, so the slope is total count over total dose.
@fit("glm", "breaks ~ dose", healthy(-17.834660817, at_bound=True), family="poisson", link="identity")
def additive_rate_with_no_background(random):
    return {"breaks": [0, 0, 0, 1, 0, 2, 3, 5, 4, 9, 8, 11], "dose": np.repeat([0, 1, 2, 3], 3)}


@fit(
    "poisson",
    "visits ~ age",
    rescued("undefined", -109.0089982),
    "overflow",
    method="newton",
    start={"Intercept": 0, "age": 15},
)
@fit(
    "poisson",
    "visits ~ age",
    rescued("stalled unfinished", -109.0089982),
    "crawl",
    method="fisher",
    start={"Intercept": 0, "age": 3},
    max_iter=25,
)
@fit(
    "poisson",
    "visits ~ age",
    unfinished(-109.0089982),
    "cut short",
    method="newton",
    start={"Intercept": 2, "age": 0.02},
    max_iter=2,
)
def clinic(random):
    age = random.uniform(20, 80, 60)
    return {"visits": random.poisson(np.exp(0.02 * age)), "age": age}


@fit("logistic", "y ~ x", rescued(THROWN_OFF, -66.988561857), method="fisher", start={"Intercept": 4, "x": 0})
def confident_intercept(random):
    x = random.normal(size=100)
    return {"y": random.binomial(1, expit(0.5 * x)), "x": x}


@fit("absolute", "y ~ x", healthy(374.43607717))
@fit("absolute", "y ~ x + twice", not_unique("collinear", "x twice"), "doubled column")
def heavy_tails(random):
    x = random.uniform(0, 10, 41)
    return {"y": 1 + 2 * x + random.standard_cauchy(41), "x": x, "twice": 2 * x}


@fit("absolute", "y ~ x", healthy(90, estimates={"x": 2}))
def exact_line_with_two_blunders(random):
    x = np.arange(15)
    return {"y": 1 + 2 * x + 50 * (x == 4) - 40 * (x == 9), "x": x}
