import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from flockcast.errors import whole_number
from flockcast.geometry.box import Box, Floats
from flockcast.measures.declaration import Axis, Curve, Sums, measure
from flockcast.measures.loop import map_pieces, seconds_for
from flockcast.tracks.tracks import Frame, Tracks

_MOST_WINDINGS = 2  # of a band around the box, along each axis
_WIDEST_ANGLE = math.radians(30)  # between a band's normal and the mean heading
_SMOOTHING = 1 / 32  # of the period: the standard deviation of the Gaussian under which the peak is sought


@measure(
    r"density $\rho$",
    also={"band_order": "order along the band's travel"},
    against=Axis("ahead", "distance ahead of the band"),
    takes="sums",
    needs=["headings", "positions", "periodic"],
    cost=lambda n: 1e-4 + 5e-8 * n,
)
def band_profile(tracks: Tracks, *, bins: int = 128, threads: int = 1) -> Sums:
    """ρ(x) = ⟨the count in the slice at x⟩ · bins / V, with each frame shifted onto its band. V is the box's volume.

    A band closes on itself around the box, also obliquely (Bhattacherjee and Manna 2019). So its normal e is taken
    from the box's axes and diagonals, up to a slope of 2 in 1: of those within 30° of a frame's mean heading, the one
    along which the density varies most. The frame is cut into `bins` slices across e, and shifted so that the peak
    of the smoothed density is at 0. `band_order` is the mean of u · e over all who are in a slice.

    The curve spans the longest side, and the band travels to the right. An oblique band recurs within that span.
    Each individual is counted under the e and the shift that all the others give, so a uniform gas shows no peak.
    """
    bins, sides = whole_number("bins", bins, 2, 10_000), tracks.box.sides
    x, waves = (np.arange(bins) - bins // 2) * max(sides) / bins, _wave_vectors(tracks.box)

    def on_piece(piece: Tracks, _: int) -> Floats:
        return sum((_centred_profile(frame, waves, x) for frame in piece), np.zeros((2, bins)))

    def curve(total: Floats) -> Curve:
        frames, (counts, flows) = total[0], total[1:].reshape(2, bins)
        density = counts * bins / (math.prod(sides) * frames)
        return Curve(x, {"band_profile": density, "band_order": flows / np.where(counts > 0, counts, np.nan)})

    sums = np.sum(map_pieces(on_piece, tracks, seconds_for(band_profile, tracks), threads), axis=0)
    return Sums(np.append(len(tracks), sums), curve)


def _wave_vectors(box: Box) -> Floats:
    """(waves, d), in periods a length: the longest wave that fits the box in each direction."""
    windings = product(range(-_MOST_WINDINGS, _MOST_WINDINGS + 1), repeat=box.dimensions)
    return np.array([each for each in windings if math.gcd(*each) == 1]) / box.sides


def _centred_profile(frame: Frame, waves: Floats, x: Floats) -> Floats:
    """(2, bins): the count and the sum of u · e in a slice, at each x ahead of the band."""
    bins, frequencies = len(x), np.linalg.norm(waves, axis=1)
    normals = waves / frequencies[:, None]
    heading = np.einsum("ij->j", frame.directions)
    along = normals @ heading
    candidates = np.flatnonzero(along >= min(along.max(), math.cos(_WIDEST_ANGLE) * math.hypot(*heading)))
    slices = np.floor(waves[candidates] * bins @ frame.positions.T).astype(np.int64) % bins
    counts = np.array([np.bincount(each, minlength=bins) for each in slices])
    # Leaving an individual out lowers each candidate's sum of squared counts by 2 · (the count in its slice) − 1.
    scores = np.square(counts).sum(axis=1)
    contenders = np.flatnonzero(scores >= scores.max() - 2 * counts.max())
    chosen = np.argmax(scores[contenders, None] - 2 * np.take_along_axis(counts[contenders], slices[contenders], 1), 0)
    profile = np.zeros((2, bins))
    for index, each in enumerate(contenders):
        members = slice(None) if len(contenders) == 1 else chosen == index
        member_slices, wave = slices[each][members], candidates[each]
        flows = np.bincount(member_slices, frame.directions[members] @ normals[wave], bins)
        sums, peaks = np.array([np.bincount(member_slices, minlength=bins), flows]), _find_peaks(counts[each])
        for peak in set(peaks[sums[0] > 0].tolist()):
            positions = peak + x * frequencies[wave] * bins
            profile += [np.interp(positions, np.arange(bins), row * (peaks == peak), period=bins) for row in sums]
    return profile


def _find_peaks(counts: NDArray[np.int64]) -> NDArray[np.intp]:
    """(bins,): for each occupied slice, the peak of the smoothed counts without one individual of that slice."""
    bins, occupied, peaks = len(counts), np.flatnonzero(counts), np.zeros(len(counts), np.intp)
    gaussian = np.exp(-2 * (np.pi * _SMOOTHING * np.arange(bins // 2 + 1)) ** 2)
    smoothed, weights = np.fft.irfft(np.fft.rfft(counts) * gaussian, bins), np.fft.irfft(gaussian, bins)
    contenders = np.flatnonzero(smoothed >= smoothed.max() - np.ptp(weights))
    # Rounding lets ties fall the same way on every CPU.
    heights = (smoothed[contenders] - weights[contenders - occupied[:, None]]).round(9)
    peaks[occupied] = contenders[heights.argmax(axis=1)]
    return peaks
