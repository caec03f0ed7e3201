"""Prints expected.txt: log-densities, log-CDFs and their first derivatives, from mpmath.

Run it with tests/special in PYTHONPATH. Each function has a second table, of the scales against which errors are held:
a result's own size, plus its change for a relative change of each argument.
"""

import functools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import mpmath as mp
from make_table import beta_tail, between, cumulative, decades, each, gamma_tail, log1mexp, log_beta, log_ndtr
from tables import Function, Point, Real, Sampler, log_uniform, main, short, uniform, with_differences

type Formula = Callable[..., Real]
# The value, and then each partial derivative.
type Expected = Callable[..., Sequence[Real]]


def elementary(f: Formula) -> Expected:
    """With so many digits that neither cancellation nor a tiny slope matters."""

    def expected(*x: Real) -> Sequence[Real]:
        with mp.workdps(720):
            return with_differences(f)(*x)

    return expected


def through(outer: Expected, inner: Callable[..., Sequence[Real]]) -> Expected:
    """The chain rule."""

    def expected(*x: Real) -> list[Real]:
        parts = [elementary(lambda *y, i=i: inner(*y)[i])(*x) for i in range(len(inner(*x)))]
        value, *slopes = outer(*(+part[0] for part in parts))
        return [value, *(mp.fdot(slopes, [part[j + 1] for part in parts]) for j in range(len(x)))]

    return expected


def gamma(inner: Callable[..., Sequence[Real]], is_lower: bool) -> Expected:
    return through(cumulative(gamma_tail, is_lower, True), inner)


def beta(inner: Callable[..., Sequence[Real]], is_lower: bool) -> Expected:
    """`inner` gives a, b and the logit of x."""

    def outer(a: Real, b: Real, logit: Real) -> list[Real]:
        if logit > 0:
            value, by_b, by_a, by_x = cumulative(beta_tail, not is_lower, True)(b, a, mp.sigmoid(-logit))
        else:
            value, by_a, by_b, by_x = cumulative(beta_tail, is_lower, True)(a, b, mp.sigmoid(logit))
        return [value, by_a, by_b, (-by_x if logit > 0 else by_x) * mp.sigmoid(logit) * mp.sigmoid(-logit)]

    return through(outer, inner)


def closed(log_cdf: Formula) -> Callable[[bool], Expected]:
    return lambda is_lower: elementary(log_cdf if is_lower else lambda *x: log1mexp(log_cdf(*x)))


def surviving(log_ccdf: Formula) -> Callable[[bool], Expected]:
    return lambda is_lower: closed(log_ccdf)(not is_lower)


def symmetric(log_cdf: Formula) -> Callable[[bool], Expected]:
    return lambda is_lower: elementary(lambda x, loc, s: log_cdf((x - loc if is_lower else loc - x) / s))


def student_tail(is_lower: bool) -> Expected:
    both = beta(lambda x, df, loc, s: [df / 2, mp.mpf(0.5), mp.log(df * (s / (x - loc)) ** 2)], True)

    def expected(x: Real, df: Real, loc: Real, s: Real) -> list[Real]:
        if x == loc:
            slope = (2 if is_lower else -2) * mp.exp(student(x, df, loc, s))
            return [-mp.ln2, slope, 0, -slope, 0]
        value, *slopes = both(x, df, loc, s)
        if (x < loc) == is_lower:
            return [value - mp.ln2, *slopes]
        return [log1mexp(value - mp.ln2), *(-slope / mp.expm1(mp.ln2 - value) for slope in slopes)]

    return expected


def normal(x: Real, loc: Real, s: Real) -> Real:
    return -(((x - loc) / s) ** 2) / 2 - mp.log(s * mp.sqrt(2 * mp.pi))


def student(x: Real, df: Real, loc: Real, s: Real) -> Real:
    peak = mp.loggamma((df + 1) / 2) - mp.loggamma(df / 2) - mp.log(s * mp.sqrt(df * mp.pi))
    return peak - (df + 1) / 2 * mp.log1p(((x - loc) / s) ** 2 / df)


def gamma_density(x: Real, a: Real, rate: Real) -> Real:
    return a * mp.log(rate) + (a - 1) * mp.log(x) - rate * x - mp.loggamma(a)


def log_expit(x: Real) -> Real:
    return -mp.log1p(mp.exp(-x))


def logit(p: Real) -> Real:
    return mp.log(p) - mp.log1p(-p)


def whole(k: Real) -> Real:
    """So that a count has slope 0."""
    return mp.nint(k)


def multinomial(counts: Sequence[Real], log_shares: Sequence[Real]) -> Real:
    ks = [whole(k) for k in counts]
    return (mp.loggamma(sum(ks) + 1) - sum(mp.loggamma(k + 1) for k in ks)) + mp.fdot(ks, log_shares)


def binomial(k: Real, n: Real, odds: Real) -> Real:
    return multinomial([k, whole(n) - whole(k)], [log_expit(odds), log_expit(-odds)])


def poisson(k: Real, log_rate: Real) -> Real:
    return whole(k) * log_rate - mp.exp(log_rate) - mp.loggamma(whole(k) + 1)


def negative_binomial(k: Real, log_mean: Real, r: Real) -> Real:
    k, odds = whole(k), log_mean - mp.log(r)
    return (mp.loggamma(k + r) - mp.loggamma(r) - mp.loggamma(k + 1)) + k * log_expit(odds) + r * log_expit(-odds)


def log_softmax(*logits: Real) -> list[Real]:
    return [own - mp.log(sum(map(mp.exp, logits))) for own in logits]


def dirichlet(x: Real, y: Real, *a: Real) -> Real:
    terms = [(own - 1) * mp.log(share) - mp.loggamma(own) for own, share in zip(a, [x, y, 1 - x - y], strict=True)]
    return sum(terms) + mp.loggamma(sum(a))


def bivariate_normal(x: Real, y: Real, loc_x: Real, loc_y: Real, xx: Real, xy: Real, yy: Real) -> Real:
    u, v, det = x - loc_x, y - loc_y, xx * yy - xy**2
    return -(yy * u * u - 2 * xy * u * v + xx * v * v) / (2 * det) - mp.log(2 * mp.pi * mp.sqrt(det))


def lkj(a: Real, b: Real, c: Real, eta: Real) -> Real:
    """The factor's rows start with 1; a; and b, c. This is the matrix's density, det^(eta - 1), with a Jacobian."""
    second, third = 1 - a * a, 1 - b * b - c * c
    halves = [(3 - k, eta + mp.mpf(2 - k) / 2) for k in (1, 2)]
    log_volume = sum(n * ((2 * half - 1) * mp.ln2 + log_beta(half, half)) for n, half in halves)
    return (eta - 1) * mp.log(second * third) + mp.log(second) / 2 - log_volume


def sign(rng: random.Random) -> int:
    return rng.choice([-1, 1])


def standardized(reach: float, *shapes: Sampler) -> list[Sampler]:
    """x, any shape parameter, a location and a scale, with x up to `reach` scales away."""

    def sample(low: float, high: float, rng: random.Random) -> Point:
        loc, scale = rng.choice([0, uniform(rng, -9, 9)]), log_uniform(rng, 1e-6, 1e6)
        shape = rng.choice(shapes)(rng) if shapes else []
        return [loc + short(scale * sign(rng) * log_uniform(rng, low, high)), *shape, loc, scale]

    return [functools.partial(sample, *ends) for ends in [(0.1, 4), (4, 40), (1e-6, 0.1), (40, reach)]]


def about(draw: Callable[[random.Random], tuple[float, float, Point]], high: float = math.inf) -> Sampler:
    """`draw` gives a mean, a deviation and the parameters. The value is up to 40 deviations from the mean."""

    def sample(rng: random.Random) -> Point:
        while True:
            mean, deviation, parameters = draw(rng)
            x = mean + deviation * sign(rng) * log_uniform(rng, 0.05, 40)
            if 0 < x < high:
                return [x, *parameters]

    return sample


def gamma_bulk(rng: random.Random) -> tuple[float, float, Point]:
    a, rate = rng.choice(SHAPES)(rng)[0], SCALE(rng)[0]
    return a / rate, math.sqrt(a) / rate, [a, rate]


def beta_bulk(rng: random.Random) -> tuple[float, float, Point]:
    a, b = (rng.choice(SHAPES)(rng)[0] for _ in range(2))
    return a / (a + b), math.sqrt(a * b / (a + b + 1)) / (a + b), [a, b]


def poisson_bulk(rng: random.Random) -> tuple[float, float, Point]:
    rate = rng.choice(SHAPES)(rng)[0]
    return rate, math.sqrt(rate), [rate]


def negative_binomial_bulk(rng: random.Random) -> tuple[float, float, Point]:
    mean, r = log_uniform(rng, 0.1, rng.choice([100, 1e9])), rng.choice(SHAPES)(rng)[0]
    return mean, math.sqrt(mean + mean**2 / r), [mean, r]


def binomial_point(rng: random.Random) -> Point:
    n = math.ceil(log_uniform(rng, 1, rng.choice([100, 1e12])))
    p = rng.choice([between(0.01, 0.99), decades(1e-12, 0.5)])(rng)[0]
    k = round(n * p + math.sqrt(n * p * (1 - p)) * sign(rng) * log_uniform(rng, 0.05, 40))
    return [min(max(k, 0), n - 1), n, p]


def three_counts(rng: random.Random) -> Point:
    n, p, q = log_uniform(rng, 1, 1e10), uniform(rng, 0.01, 0.45), log_uniform(rng, 1e-6, 0.45)
    return [*(max(0, round(n * s + rng.gauss(0, 3) * math.sqrt(n * s))) for s in (p, q, 1 - p - q)), p, q]


def dirichlet_bulk(rng: random.Random) -> Point:
    total, x, y = log_uniform(rng, 30, 1e12), uniform(rng, 0.1, 0.4), uniform(rng, 0.1, 0.4)
    return [x, y, *(total * s * math.exp(rng.gauss(0, 3) / math.sqrt(total)) for s in (x, y, 1 - x - y))]


def changed(sampler: Sampler, change: Callable[..., Point]) -> Sampler:
    return lambda rng: change(*sampler(rng))


def counted(sampler: Sampler) -> Sampler:
    return changed(sampler, lambda k, *parameters: [math.floor(k), *parameters])


SCALE = decades(1e-6, 1e6)
SHAPES = [decades(1e-3, 1), decades(0.5, 100), decades(20, 1e4), decades(1e4, 1e12)]
SMALL = decades(1e-3, 100)
RATIOS = [decades(0.1, 4), decades(4, 700), decades(1e-12, 0.1), decades(1e-200, 1e100)]
SCALED = [changed(each(ratio, SCALE), lambda z, s: [short(z * s), s]) for ratio in RATIOS]
GAMMA = [about(gamma_bulk), about(gamma_bulk), each(SCALE, SMALL, SCALE), each(decades(1e-250, 1e9), SMALL, SCALE)]
PROBABILITIES = [between(0.001, 0.999), decades(1e-250, 0.1), lambda rng: [1 - log_uniform(rng, 1e-15, 0.1)]]
LOGITS = [between(-4, 4), between(-50, 50), between(-2000, 2000)]
POISSON = [counted(about(poisson_bulk)), counted(each(between(0, 50), decades(1e-3, 1e3)))]
NEGATIVE = [counted(about(negative_binomial_bulk)), counted(each(decades(0.3, 1e4), SCALE, SMALL))]
SHARE = between(0.001, 0.45)


@dataclass(frozen=True)
class Family:
    name: str
    # A letter for each argument, which tells what a change of it is relative to: r for itself; s for itself plus the
    # last argument, a scale; l for itself plus 1, as for a logarithm; and k for a count, which is exact. A c is
    # like r, but its slope vanishes in a limit: the slope in its logarithm may be as far off as the value.
    kinds: str
    log_prob: Formula
    log_tail: Callable[[bool], Expected] | None
    samplers: Sequence[Sampler]
    fixed: Sequence[Point] = ()


FAMILIES = [
    Family("Normal", "ssr", normal, symmetric(log_ndtr), standardized(1e100), [[2, 2, 3]]),
    Family(
        "StudentT",
        "scsr",
        student,
        student_tail,
        standardized(1e200, *SHAPES),
        [[2, 5, 2, 3], [0.0028, 5, 0, 1], [0.003, 5, 0, 1]],
    ),
    Family(
        "Cauchy",
        "ssr",
        lambda x, loc, s: student(x, mp.mpf(1), loc, s),
        symmetric(lambda z: mp.log(0.5 + mp.atan(z) / mp.pi)),
        standardized(1e200),
        [[2, 2, 3]],
    ),
    Family(
        "Laplace",
        "ssr",
        lambda x, loc, s: -abs(x - loc) / s - mp.log(2 * s),
        symmetric(lambda z: z - mp.ln2 if z < 0 else mp.log1p(-mp.exp(-z) / 2)),
        standardized(1e15),
        [[2, 2, 3]],
    ),
    Family(
        "Logistic",
        "ssr",
        lambda x, loc, s: -2 * mp.log(2 * mp.cosh((x - loc) / (2 * s))) - mp.log(s),
        symmetric(log_expit),
        standardized(1e15),
        [[2, 2, 3]],
    ),
    Family(
        "Gumbel",
        "ssr",
        lambda x, loc, s: (loc - x) / s - mp.exp((loc - x) / s) - mp.log(s),
        closed(lambda x, loc, s: -mp.exp((loc - x) / s)),
        standardized(600),
        [[2, 2, 3], [1e9, 0, 1]],
    ),
    Family(
        "HalfNormal",
        "rr",
        lambda x, s: mp.ln2 + normal(x, 0, s),
        surviving(lambda x, s: mp.ln2 + log_ndtr(-x / s)),
        SCALED,
    ),
    Family(
        "HalfCauchy",
        "rr",
        lambda x, s: mp.ln2 + student(x, mp.mpf(1), 0, s),
        closed(lambda x, s: mp.log(2 * mp.atan(x / s) / mp.pi)),
        SCALED,
        [[1e200, 3]],
    ),
    Family(
        "LogNormal",
        "rlr",
        lambda x, loc, s: normal(mp.log(x), loc, s) - mp.log(x),
        lambda is_lower: elementary(lambda x, loc, s: log_ndtr((1 if is_lower else -1) * (mp.log(x) - loc) / s)),
        [each(ratio, between(-3, 3), decades(0.01, 100)) for ratio in RATIOS],
    ),
    Family(
        "Exponential",
        "rr",
        lambda x, rate: mp.log(rate) - rate * x,
        surviving(lambda x, rate: -rate * x),
        [changed(sampler, lambda x, s: [x, short(1 / s)]) for sampler in SCALED],
        [[1e-200, 1e-200]],
    ),
    Family(
        "Gamma",
        "rrr",
        gamma_density,
        functools.partial(gamma, lambda x, a, rate: [a, rate * x]),
        GAMMA,
        [[1e-200, 2, 1e-200], [1e-20, 1, 3]],
    ),
    Family(
        "InverseGamma",
        "rrr",
        lambda x, a, s: gamma_density(1 / x, a, s) - 2 * mp.log(x),
        lambda is_lower: gamma(lambda x, a, s: [a, s / x], not is_lower),
        [changed(sampler, lambda x, a, s: [1 / x, a, s]) for sampler in GAMMA],
    ),
    Family(
        "ChiSquare",
        "rr",
        lambda x, df: gamma_density(x, df / 2, mp.mpf(0.5)),
        None,
        [changed(sampler, lambda x, a, rate: [2 * x * rate, 2 * a]) for sampler in GAMMA],
    ),
    Family(
        "Weibull",
        "rrr",
        lambda x, k, s: mp.log(k / s) + (k - 1) * mp.log(x / s) - (x / s) ** k,
        surviving(lambda x, k, s: -((x / s) ** k)),
        [changed(each(z, decades(0.05, 20)), lambda x, s, k: [x, k, s]) for z in SCALED[:3]],
        [[1e-200, 5, 3], [1e-20, 1, 3]],
    ),
    Family(
        "Pareto",
        "rrr",
        lambda x, s, alpha: mp.log(alpha / x) + alpha * mp.log(s / x),
        surviving(lambda x, s, alpha: alpha * mp.log(s / x)),
        [changed(each(z, SMALL), lambda x, s, alpha: [x + s, s, alpha]) for z in SCALED[:3]],
        [[1e200, 3, 2]],
    ),
    Family(
        "Beta",
        "rrr",
        lambda x, a, b: (a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x) - log_beta(a, b),
        functools.partial(beta, lambda x, a, b: [a, b, logit(x)]),
        [about(beta_bulk, 1), about(beta_bulk, 1), *(each(x, SMALL, SMALL) for x in PROBABILITIES)],
    ),
    Family(
        "Uniform",
        "rrr",
        lambda _, low, high: -mp.log(high - low),
        closed(lambda x, low, high: mp.log((x - low) / (high - low))),
        [changed(each(between(0.001, 0.999), SCALE), lambda u, width: [2 + u * width, 2, 2 + width])],
        [[1e-100, 0, 3], [-1e-100, -3, 0]],
    ),
    Family(
        "Bernoulli",
        "kr",
        lambda k, p: binomial(k, 1, logit(p)),
        None,
        [counted(each(between(0, 1.99), p)) for p in PROBABILITIES],
    ),
    Family(
        "BernoulliLogit",
        "kl",
        lambda k, odds: binomial(k, 1, odds),
        None,
        [counted(each(between(0, 1.99), odds)) for odds in LOGITS],
    ),
    Family(
        "Binomial",
        "kkr",
        lambda k, n, p: binomial(k, n, logit(p)),
        lambda is_lower: beta(lambda k, n, p: [whole(k) + 1, whole(n) - whole(k), logit(p)], not is_lower),
        [binomial_point],
        [[0, 7, 1e-200], [3, 7, 1e-200], [3, 7, 1 - 1e-15]],
    ),
    Family(
        "BinomialLogit",
        "kkl",
        binomial,
        lambda is_lower: beta(lambda k, n, odds: [whole(k) + 1, whole(n) - whole(k), odds], not is_lower),
        [changed(binomial_point, lambda k, n, p: [k, n, float(logit(p))])],
        [[0, 7, -50], [3, 7, -2000], [3, 7, 50], [3, 7, 2000]],
    ),
    Family(
        "Poisson",
        "kr",
        lambda k, rate: poisson(k, mp.log(rate)),
        lambda is_lower: gamma(lambda k, rate: [whole(k) + 1, rate], not is_lower),
        POISSON,
        [[0, 1e-200], [4, 1e-200], [4, 1e200]],
    ),
    Family(
        "PoissonLog",
        "kl",
        poisson,
        lambda is_lower: gamma(lambda k, log_rate: [whole(k) + 1, mp.exp(log_rate)], not is_lower),
        [changed(sampler, lambda k, rate: [k, math.log(rate)]) for sampler in POISSON],
        [[0, -50], [4, -2000], [4, 100]],
    ),
    Family(
        "NegativeBinomial",
        "krc",
        lambda k, mean, r: negative_binomial(k, mp.log(mean), r),
        lambda is_lower: beta(lambda k, mean, r: [whole(k) + 1, r, mp.log(mean / r)], not is_lower),
        NEGATIVE,
        [[0, 1e-200, 2], [4, 1e-200, 2], [4, 1e200, 2], [4, 3, 1e12]],
    ),
    Family(
        "NegativeBinomialLog",
        "klc",
        negative_binomial,
        lambda is_lower: beta(lambda k, log_mean, r: [whole(k) + 1, r, log_mean - mp.log(r)], not is_lower),
        [changed(sampler, lambda k, mean, r: [k, math.log(mean), r]) for sampler in NEGATIVE],
        [[4, -2000, 2], [4, 2000, 2]],
    ),
    Family(
        "CategoricalLogit",
        "klll",
        lambda k, *logits: log_softmax(*logits)[int(whole(k))],
        closed(lambda k, *logits: mp.log(sum(map(mp.exp, log_softmax(*logits)[: int(whole(k)) + 1])))),
        [counted(each(between(0, 1.99), odds, odds, odds)) for odds in [*LOGITS[:2], between(-300, 300)]],
    ),
    Family(
        "Multinomial",
        "kkkrr",
        lambda i, j, k, p, q: multinomial([i, j, k], [mp.log(p), mp.log(q), mp.log(1 - p - q)]),
        None,
        [three_counts],
    ),
    Family(
        "MultinomialLogit",
        "kkkll",
        lambda i, j, k, u, v: multinomial([i, j, k], log_softmax(u, v, 0)),
        None,
        [changed(three_counts, lambda i, j, k, p, q: [i, j, k, *(math.log(s / (1 - p - q)) for s in (p, q))])],
        [[1, 2, 3, -2000, 900]],
    ),
    Family(
        "Dirichlet",
        "rrrrr",
        dirichlet,
        None,
        [dirichlet_bulk, each(SHARE, SHARE, SMALL, SMALL, SMALL), each(decades(1e-200, 0.1), SHARE, *[SMALL] * 3)],
    ),
    Family(
        "MultivariateNormal",
        "rrrrrrr",
        bivariate_normal,
        None,
        [
            changed(
                each(x, x, LOGITS[0], LOGITS[0], SMALL, between(-0.999, 0.999), SMALL),
                lambda *v: [*v[:5], short(v[5] * math.sqrt(v[4] * v[6])), v[6]],
            )
            for x in LOGITS
        ],
    ),
    Family("LkjCholesky", "rrrr", lkj, None, [each(*[between(-0.7, 0.7)] * 3, eta) for eta in SHAPES]),
]


def scales(expected: Expected, kinds: str) -> Expected:
    def of(*x: Real) -> list[Real]:
        step = mp.mpf(1e-14)
        results = expected(*x)
        sizes = [abs(result) for result in results]
        for i, kind in enumerate(kinds):
            if kind == "k":
                continue
            size = abs(x[i]) + {"r": 0, "c": 0, "s": x[-1], "l": 1}[kind]
            moved = expected(*x[:i], x[i] - step * size, *x[i + 1 :])
            sizes = [own + abs(new - old) / step for own, new, old in zip(sizes, moved, results, strict=True)]
        if "c" in kinds:
            sizes[kinds.index("c") + 1] += sizes[0] / x[kinds.index("c")]
        return [float(mp.nstr(min(size, 1e300), 1)) for size in sizes]

    return of


def with_scales(function: Function, kinds: str) -> list[Function]:
    return [function, replace(function, name=f"{function.name}.scales", expected=scales(function.expected, kinds))]


def either_tail(family: Family, log_tail: Callable[[bool], Expected]) -> Function:
    """The first argument is 1 for the lower tail, and 0 for the upper."""

    def expected(is_lower: Real, *x: Real) -> list[Real]:
        value, *slopes = log_tail(is_lower == 1)(*x)
        return [value, 0, *slopes]

    samplers = [each(lambda rng: [rng.randrange(2)], sampler) for sampler in family.samplers]
    fixed = [[is_lower, *point] for point in family.fixed for is_lower in (0, 1)]
    return Function(f"{family.name}.log_tail", expected, samplers, fixed)


def functions() -> Iterator[Function]:
    for family in FAMILIES:
        density = Function(f"{family.name}.log_prob", elementary(family.log_prob), family.samplers, family.fixed)
        yield from with_scales(density, family.kinds)
        if family.log_tail:
            yield from with_scales(either_tail(family, family.log_tail), "k" + family.kinds)


if __name__ == "__main__":
    main(list(functions()))
