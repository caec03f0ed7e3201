"""Workloads for run.py: recovering an image from the magnitudes of its Fourier transform."""

from typing import Any

import numpy as np
from backends import Array
from registry import Inputs, workload


def scene(side: int, patterns: int, dtype: str) -> Inputs:
    def draw(rng: np.random.Generator) -> list[np.ndarray]:
        image, truth = rng.normal(size=(2, side, side)) + 1j * rng.normal(size=(2, side, side))
        masks = np.exp(2j * np.pi * rng.uniform(size=(patterns, side, side)))
        magnitudes = np.abs(np.fft.fft2(masks * truth)).astype(np.finfo(dtype).dtype)
        return [image.astype(dtype), masks.astype(dtype), magnitudes]

    return draw


def misfit(xp: Any, image: Array, masks: Array, magnitudes: Array) -> Array:
    """Of coded diffraction patterns: each mask gives one."""
    return xp.mean((xp.abs(xp.fft.fft2(masks * image)) - magnitudes) ** 2)


one_pattern_256_c64 = workload("phase", scene(256, 1, "c8"))(misfit)
one_pattern_1024_c64 = workload("phase", scene(1024, 1, "c8"))(misfit)
one_pattern_500_c128 = workload("phase", scene(500, 1, "c16"))(misfit)
eight_patterns_256_c64 = workload("phase", scene(256, 8, "c8"))(misfit)
eight_patterns_128_c128 = workload("phase", scene(128, 8, "c16"))(misfit)
