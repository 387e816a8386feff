"""Threefry-2x32-20, a counter-based generator (Salmon, Moraes, Dror and Shaw, SC 2011).

A draw is a function of the seed and two counters, so it does not depend on what was drawn before it.
"""

from typing import Any

from flockcast.compiled.jit import inlined

MAX_SEED = 2**63 - 1


@inlined
def _mix(a: Any, b: Any, rotation: int) -> tuple[Any, Any]:
    a = a + b
    return a, ((b << rotation) | (b >> (32 - rotation))) ^ a


@inlined
def _four_rounds(a: Any, b: Any, rotations: tuple[int, ...], key_a: int, key_b: int) -> tuple[Any, Any]:
    a, b = _mix(a, b, rotations[0])
    a, b = _mix(a, b, rotations[1])
    a, b = _mix(a, b, rotations[2])
    a, b = _mix(a, b, rotations[3])
    return a + key_a, b + key_b


@inlined
def threefry(seed: int, counters: Any, step: int) -> tuple[Any, Any]:
    """Two vectors of random uint32 for the 64-bit `seed`, uint32 lanes of `counters` and a 32-bit `step`."""
    k0, k1 = seed & 0xFFFFFFFF, seed >> 32
    k2 = k0 ^ k1 ^ 0x1BD11BDA
    odd, even = (13, 15, 26, 6), (17, 29, 16, 24)
    a, b = _four_rounds(counters + k0, counters * 0 + (step + k1), odd, k1, k2 + 1)
    a, b = _four_rounds(a, b, even, k2, k0 + 2)
    a, b = _four_rounds(a, b, odd, k0, k1 + 3)
    a, b = _four_rounds(a, b, even, k1, k2 + 4)
    return _four_rounds(a, b, odd, k2, k0 + 5)
