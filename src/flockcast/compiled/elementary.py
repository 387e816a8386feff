"""sin, cos, exp, log and atan2 from + − × ÷ and √ alone.

IEEE 754 fixes the result of those five, whereas libm and numpy differ in the last bit between CPUs, and
chaos would spread that bit over the whole trajectory. The series are Taylor's, cut at float32 precision.
"""

import math
from typing import Any

from flockcast.compiled.jit import inlined
from flockcast.compiled.lanes import float_bits, from_bits, to_float, truncate, where

_LN2 = 0.6931471805599453
SMALLEST_EXPONENT = -60.0  # keeps speeds, and their products with a heading, clear of subnormal floats


@inlined
def cos_sin(angle: Any) -> tuple[Any, Any]:
    """For lanes in [−π, π], to 4e-7: series at half the angle, then the double-angle formulas."""
    half = angle * 0.5
    q = half * half
    sin = half + half * q * (-1 / 6 + q * (1 / 120 + q * (-1 / 5040 + q * (1 / 362880 - q * (1 / 39916800)))))
    tail = 1 / 40320 + q * (-1 / 3628800 + q * (1 / 479001600))
    cos = 1.0 + q * (-1 / 2 + q * (1 / 24 + q * (-1 / 720 + q * tail)))
    return cos * cos - sin * sin, 2.0 * sin * cos


@inlined
def exp(x: Any) -> Any:
    """For lanes ≤ 0; exactly 1 at 0, and never below exp(SMALLEST_EXPONENT)."""
    x = where(x > SMALLEST_EXPONENT, x, SMALLEST_EXPONENT)
    twos = truncate(x * (1 / _LN2) - 0.5)
    # ln 2 in two parts, the first so short that its product is exact
    r = x - to_float(twos) * 0.693359375 - to_float(twos) * (_LN2 - 0.693359375)
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return from_bits(float_bits(series) + (twos << 23))


@inlined
def log(x: Any) -> Any:
    """For lanes ≥ 0; exactly 0 at 1, and about −88 at 0."""
    twos = ((float_bits(x) + 0x004AFB0D) >> 23) - 127  # leaves a mantissa in [1/√2, √2)
    mantissa = from_bits(float_bits(x) - (twos << 23))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    q = s * s
    return to_float(twos) * _LN2 + s * (2.0 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9)))))


@inlined
def atan2(y: float, x: float) -> float:
    """For float64 scalars that are not both zero, to 1e-10."""
    t = y / (math.sqrt(x * x + y * y) + abs(x))  # tangent of half the angle from the x axis
    t = t / (1.0 + math.sqrt(1.0 + t * t))
    t = t / (1.0 + math.sqrt(1.0 + t * t))
    q = t * t
    angle = 8.0 * t * (1 - q * (1 / 3 - q * (1 / 5 - q * (1 / 7 - q * (1 / 9 - q * (1 / 11 - q / 13))))))
    return angle if x >= 0 else math.copysign(math.pi, y) - angle
