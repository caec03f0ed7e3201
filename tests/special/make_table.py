"""Prints expected.txt: the special functions and their first derivatives, from mpmath."""

import functools
import math
import random
from collections.abc import Callable, Sequence

import mpmath as mp
from tables import Function, Point, Real, Sampler, log_uniform, main, short, uniform, with_differences

# Above this, mpmath's series for the incomplete functions converge too slowly, and the density is integrated.
LARGE = 2000

# Whether it is the lower tail; its logarithm and that one's slopes in the parameters; and the log-density.
type Tail = tuple[bool, Sequence[Real], Real]


def integrated(
    log_density: Callable[[Real], Real], scores: Sequence[Callable[[Real], Real]], x: Real, width: Real, end: Real
) -> list[Real]:
    """The logarithm of the probability from x towards `end`, and the mean of each score there."""
    step = mp.sign(end - x) * width
    cuts = [min(cut, 0.999 * (end - x) / step) for cut in (0, 4, 12, 36, 120)]
    digits, peak = mp.mp.dps, log_density(x)

    def integral(factor: Callable[[Real], Real]) -> Real:
        def integrand(u: Real) -> Real:
            with mp.workdps(digits):
                return mp.exp(log_density(x + u * step) - peak) * factor(x + u * step)

        with mp.workdps(24):
            return mp.quad(integrand, sorted(set(cuts)), method="gauss-legendre")

    mass = integral(lambda _: 1)
    # mpmath's tolerance is absolute, so each score is scaled to about 1.
    sizes = [abs(score(x)) + abs(score(x + step)) for score in scores]
    means = [integral(functools.partial(scaled, *pair)) * pair[1] / mass for pair in zip(scores, sizes, strict=True)]
    return [peak + mp.log(mass * width), *means]


def scaled(f: Callable[[Real], Real], size: Real, t: Real) -> Real:
    return f(t) / size


@functools.cache
def gamma_tail(a: Real, x: Real) -> Tail:
    constant, psi = mp.loggamma(a), mp.digamma(a)

    def log_density(t: Real) -> Real:
        return (a - 1) * mp.log(t) - t - constant

    is_lower = x < a + 1
    if a > LARGE:
        width = x / (abs(a - x) + mp.sqrt(a))
        logs = integrated(log_density, [lambda t: mp.log(t) - psi], x, width, 0 if is_lower else mp.inf)
    else:
        ends = (0, x) if is_lower else (x, mp.inf)
        logs = with_differences(lambda a: mp.log(mp.gammainc(a, *ends, regularized=True)))(a)
    return is_lower, logs, log_density(x)


def log_lower_beta(a: Real, b: Real, x: Real) -> Real:
    if max(a, b) < 100:
        return mp.log(mp.betainc(a, b, 0, x, regularized=True))
    # DLMF 8.17.22, by Lentz's method.
    fraction, c, d, k = mp.mpf(1), mp.mpf(1), mp.mpf(0), 0
    while True:
        k += 1
        m = k // 2
        top = (-(a + m) * (a + b + m) if k % 2 else m * (b - m)) * x / ((a + k - 1) * (a + k))
        c, d = 1 + top / c, 1 / (1 + top * d)
        fraction *= c * d
        if k % 2 and abs(c * d - 1) < 1e-58:
            return a * mp.log(x) + b * mp.log1p(-x) - mp.log(a * fraction) - log_beta(a, b)


def log_beta(a: Real, b: Real) -> Real:
    with mp.extradps(2 * int(abs(mp.log10(abs(a / b))))):
        return mp.re(mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b))


@functools.cache
@mp.workdps(90)  # type: ignore[untyped-decorator]
def beta_tail(a: Real, b: Real, x: Real) -> Tail:
    constant = log_beta(a, b)

    def log_density(t: Real) -> Real:
        return (a - 1) * mp.log(t) + (b - 1) * mp.log1p(-t) - constant

    is_lower = x < (a + 1) / (a + b + 2)
    if min(a, b) > LARGE:
        psi_a, psi_b = (mp.digamma(own) - mp.digamma(a + b) for own in (a, b))
        scores = [lambda t: mp.log(t) - psi_a, lambda t: mp.log1p(-t) - psi_b]
        width = 1 / (abs(a / x - b / (1 - x)) + mp.sqrt(a / x**2 + b / (1 - x) ** 2))
        logs = integrated(log_density, scores, x, width, 0 if is_lower else 1)
    else:
        logs = with_differences(lambda a, b: log_lower_beta(a, b, x) if is_lower else log_lower_beta(b, a, 1 - x))(a, b)
    return is_lower, logs, log_density(x)


def cumulative(tail: Callable[..., Tail], wants_lower: bool, is_log: bool) -> Callable[..., list[Real]]:
    def expected(*arguments: Real) -> list[Real]:
        is_lower, (logarithm, *slopes), log_density = tail(*arguments)
        if is_lower != wants_lower:
            other = log1mexp(logarithm)
            logarithm, slopes = other, [-mp.exp(logarithm - other) * slope for slope in slopes]
        slopes.append((1 if wants_lower else -1) * mp.exp(log_density - logarithm))
        return [logarithm, *slopes] if is_log else [mp.exp(logarithm) * factor for factor in [1, *slopes]]

    return expected


def log1mexp(x: Real) -> Real:
    return mp.log(-mp.expm1(x)) if x > -1 else mp.log1p(-mp.exp(x))


def gamma_quantile(wants_lower: bool) -> Callable[..., list[Real]]:
    def expected(a: Real, p: Real) -> list[Real]:
        is_lower, nearer = (wants_lower, p) if p < 0.5 else (not wants_lower, 1 - p)
        # Newton's method on log(x), where the logarithm of a tail is concave.
        log_p = mp.log(p) if wants_lower else mp.log1p(-p)
        x = a if a > 1 else mp.exp((log_p + mp.loggamma(a + 1)) / a)
        while True:
            logarithm, by_a, by_x = cumulative(gamma_tail, is_lower, True)(a, x)
            step = (mp.log(nearer) - logarithm) / (x * by_x)
            if abs(step) * mp.sqrt(1 + a) < 1e-19:
                return [x, -by_a / by_x, (1 if wants_lower else -1) / abs(nearer * by_x)]
            x *= mp.exp(step) if is_lower or step < 0 else 1 + step

    return expected


def log_ndtr(x: Real) -> Real:
    return mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))


def ndtri(p: Real) -> list[Real]:
    nearer = min(p, 1 - p)
    x = mp.findroot(lambda x: log_ndtr(x) - mp.log(nearer), -mp.sqrt(-2 * mp.log(2 * nearer)))
    return [x if p < 0.5 else -x, 1 / mp.npdf(x)]


def erfcx(x: Real) -> list[Real]:
    with mp.extradps(5 * int(mp.log10(1 + abs(x)))):
        y = mp.exp(x * x) * mp.erfc(x)
        return [y, 2 * x * y - 2 / mp.sqrt(mp.pi)]


def bessel(kind: str, order: int, is_scaled: bool = False) -> Callable[..., list[Real]]:
    f = getattr(mp, "bessel" + kind)
    # The signs of the neighbouring orders in the derivative.
    below, above = {"j": (1, -1), "y": (1, -1), "i": (1, 1), "k": (-1, -1)}[kind]

    def expected(x: Real) -> list[Real]:
        slope = above * f(1, x) if order == 0 else below * f(0, x) - f(1, x) / x
        if not is_scaled:
            return [f(order, x), slope]
        rate = 1 if kind == "k" else -mp.sign(x)
        return [mp.exp(rate * x) * term for term in (f(order, x), slope + rate * f(order, x))]

    return expected


def real_order(kind: str, is_scaled: bool) -> Callable[..., list[Real]]:
    rate = (1 if kind == "k" else -1) * is_scaled
    f = getattr(mp, "bessel" + kind)
    return with_differences(lambda v, x: mp.exp(rate * x) * f(v, x))


def hurwitz(s: Real, q: Real) -> list[Real]:
    # mpmath's error is absolute.
    with mp.workdps(30 + max(0, int(s * mp.log10(q)))):
        return [mp.zeta(s, q), mp.zeta(s, q, 1), -s * mp.zeta(s + 1, q)]


def between(low: float, high: float) -> Sampler:
    return lambda rng: [uniform(rng, low, high)]


def decades(low: float, high: float, sign: int = 1) -> Sampler:
    return lambda rng: [sign * log_uniform(rng, low, high)]


def each(*samplers: Sampler) -> Sampler:
    return lambda rng: [x for sampler in samplers for x in sampler(rng)]


def near_one(rng: random.Random) -> Point:
    return [1 - log_uniform(rng, 2e-16, 0.5)]


def sigmas(rng: random.Random) -> float:
    return rng.choice([-1, 1]) * log_uniform(rng, 0.01, 37)


def gamma_transition(low: float, high: float) -> Sampler:
    def sample(rng: random.Random) -> Point:
        a = log_uniform(rng, low, high)
        return [a, a * math.exp(sigmas(rng) / math.sqrt(a))]

    return sample


def beta_transition(first: Sampler, second: Sampler) -> Sampler:
    def sample(rng: random.Random) -> Point:
        while True:
            a, b = rng.sample([*first(rng), *second(rng)], 2)
            x = float(1 / (1 + b / a * mp.exp(sigmas(rng) * math.sqrt(1 / (a + 1) + 1 / (b + 1)))))
            if 0 < x < 1:
                return [a, b, x]

    return sample


def beta_seam(rng: random.Random) -> Point:
    """About b·x = 1, where the method changes."""
    b = log_uniform(rng, 2, rng.choice([10, 1e12]))
    return [log_uniform(rng, rng.choice([1e-10, 0.5]), 5), b, short(rng.uniform(0.5, 1.9) / b)]


SHAPES = decades(1e-10, 1e15)
PROBABILITIES = [between(0.001, 0.999), decades(1e-300, 0.5), decades(1e-20, 0.5), near_one]
GAMMA = [
    each(decades(0.01, 30), decades(0.01, 60)),
    each(decades(1e-10, 4), between(0.3, 4)),
    each(between(0.5, 4), between(0.7, 3)),
    gamma_transition(1, 1e4),
    gamma_transition(1e4, 1e20),
    each(SHAPES, decades(1e-15, 1e15)),
    each(decades(1e-3, 100), decades(1e-300, 1e-10)),
    each(decades(1e-3, 100), between(30, 800)),
]
BETA = [
    each(decades(0.05, 30), decades(0.05, 30), between(0.001, 0.999)),
    each(decades(1e-10, 3), decades(1e-10, 3), between(0.001, 0.999)),
    beta_seam,
    beta_transition(decades(1, 1e3), decades(1, 1e3)),
    beta_transition(decades(1e3, 1e15), decades(1e3, 1e15)),
    beta_transition(decades(1e-3, 100), decades(100, 1e15)),
    each(SHAPES, SHAPES, decades(1e-300, 0.5)),
    each(SHAPES, SHAPES, near_one),
]
POSITIVE = [between(0.001, 3), between(3, 40), decades(1e-300, 1), decades(1e-3, 1e3), decades(1, 1e15)]
REAL = [*POSITIVE, between(-30, -0.001)]
LINE = [between(-3, 3), between(-40, 40), decades(1e-20, 1e3), decades(1e-20, 1e3, -1)]
ORDERS = [
    each(between(0, 5), decades(0.01, 30)),
    each(between(0, 30), between(1, 30)),
    each(between(-12, 0), decades(0.01, 60)),
    each(decades(1e-6, 2), decades(1e-280, 1)),
    each(decades(0.01, 100), decades(100, 1e12)),
    each(decades(10, 500), decades(10, 500)),
]
SIDES = [("", True), ("c", False)]

FUNCTIONS = [
    Function("xlogy", lambda x, y: [x * mp.log(y), mp.log(y), x / y], [each(between(-9, 9), y) for y in POSITIVE]),
    Function(
        "xlog1py",
        lambda x, y: [x * mp.log1p(y), mp.log1p(y), x / (1 + y)],
        [each(between(-9, 9), y) for y in [*POSITIVE, decades(1e-20, 0.999, -1)]],
    ),
    Function("log1mexp", lambda x: [log1mexp(x), -1 / mp.expm1(-x)], [decades(1e-300, 1, -1), decades(0.01, 800, -1)]),
    Function("expit", lambda x: [mp.sigmoid(x), mp.sigmoid(x) * mp.sigmoid(-x)], LINE),
    Function("log_expit", lambda x: [-mp.log1p(mp.exp(-x)), mp.sigmoid(-x)], LINE),
    Function("logit", lambda p: [mp.log(p / (1 - p)), 1 / (p * (1 - p))], PROBABILITIES, [[0.5 + 1e-12]]),
    Function("erfcx", erfcx, [*LINE, decades(1, 1e100)]),
    Function("ndtr", lambda x: [mp.ncdf(x), mp.npdf(x)], LINE),
    Function("log_ndtr", lambda x: [log_ndtr(x), mp.npdf(x) / mp.ncdf(x)], [*LINE, decades(1, 1e15, -1)]),
    Function("ndtri", ndtri, PROBABILITIES, [[0.5 + 1e-12], [0.25], [1e-12]]),
    Function(
        "betaln",
        lambda a, b: [log_beta(a, b), *(mp.digamma(own) - mp.digamma(a + b) for own in (a, b))],
        [each(SHAPES, SHAPES), each(decades(0.1, 30), decades(0.1, 30)), each(decades(0.1, 30), SHAPES)],
    ),
    Function(
        "polygamma",
        lambda n, x: [mp.psi(int(n), x), 0, mp.psi(int(n) + 1, x)],
        [each(lambda rng: [rng.randint(1, 30)], decades(1e-4, 1e6))],
    ),
    Function(
        "riemann_zeta",
        lambda s: [mp.zeta(s), mp.zeta(s, 1, 1)],
        [between(-2, 0.999), between(1.001, 60), between(-250, -2), near_one, decades(1e-20, 0.5, -1)],
    ),
    Function("zeta", hurwitz, [each(lambda rng: [1 + log_uniform(rng, 1e-3, 40)], decades(1e-3, 1e4))]),
    *(
        Function(f"{prefix}{name}inc{suffix}", cumulative(tail, wants_lower, bool(prefix)), samplers)
        for name, tail, samplers in [("gamma", gamma_tail, GAMMA), ("beta", beta_tail, BETA)]
        for prefix in ("", "log_")
        for suffix, wants_lower in SIDES
    ),
    *(
        Function(
            f"gammainc{suffix}inv",
            gamma_quantile(wants_lower),
            [each(a, p) for a in (decades(0.05, 30), decades(1, 1e12), decades(1e-3, 1)) for p in PROBABILITIES],
        )
        for suffix, wants_lower in SIDES
    ),
    *(
        Function(f"{kind}{order}{suffix}", bessel(kind, order, bool(suffix)), REAL if kind in "ji" else POSITIVE)
        for kind, suffix in [("j", ""), ("y", ""), ("i", ""), ("i", "e"), ("k", ""), ("k", "e")]
        for order in (0, 1)
    ),
    *(Function(f"{kind}v{suffix}", real_order(kind, bool(suffix)), ORDERS) for kind in "ik" for suffix in ("", "e")),
]

if __name__ == "__main__":
    main(FUNCTIONS)
