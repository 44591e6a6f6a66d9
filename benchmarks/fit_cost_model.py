#!/usr/bin/env python3
"""Fits the cost model to the lines of `spmm_planner.py --json`, and prints the rows of rates.cpp.

The model itself is the library's own, called through the shim. No GPU is needed.
"""

import argparse
import ctypes
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Array = NDArray[np.float64]
Case = dict[str, Any]


def first_guess(kernel: str, edge: int) -> list[float]:
    size = edge / 32
    if kernel == "narrow":
        return [
            5,
            0.13,
            0.03,
            *(x * size for x in (0.03, 0.02, 0.01, 0.01, 0.4, 0.2)),
            0.35,
            0.005 * size,
        ]
    rest = [1.5, 0.2, 0.5, 0.3, size] if kernel == "portable" else [0.4, 1, 0.05, 0.3, 0.2]
    return [6, 1.5, 0.12 * size, 0.01, 0.035 * size**2, 4, *rest]


def fit(shim: ctypes.CDLL, cases: list[Case], edge: int) -> dict[str, Array]:
    """All the kernels of one piece edge together, since only their order decides a pick."""
    kernels = list(cases[0]["workloads"])
    sizes = [
        [case["m"], case["k"], case["n"], edge, case["by_columns"], case["padded"]]
        for case in cases
    ]
    shapes = [np.hstack([sizes, [case["workloads"][name] for case in cases]]) for name in kernels]
    ran = np.array([[name in case["median_ns"] for case in cases] for name in kernels])
    measured = np.log(
        [[case["median_ns"].get(name, 1e12) / 1e3 for case in cases] for name in kernels]
    )
    loss = measured - measured.min(0)
    weight = ran * (
        1 / (1 + (loss / 0.3) ** 2) + 0.08
    )  # A hopeless kernel's exact time matters little.
    guess = np.array([first_guess(name, edge) for name in kernels]).ravel()

    def predict(rates: Array) -> Array:
        times = np.empty_like(measured)
        for name, own, shape, row in zip(
            kernels, rates.reshape(len(kernels), -1), shapes, times, strict=True
        ):
            count = ctypes.c_size_t(len(cases))
            shim.shim_predict(name.encode(), own.ctypes, shape.ctypes, count, row.ctypes)
        return np.where(ran, np.log(times), measured)

    def residuals(rates: Array) -> Array:
        predicted = predict(np.ascontiguousarray(rates))
        error = predicted - measured
        common = np.average(error, 0, weight**2)  # It only matters between block sizes.
        chance = np.exp((predicted.min(0) - predicted) / 0.03)
        regret = np.average(np.maximum(loss - 0.02, 0), 0, chance)
        drift = np.log(rates / guess + 0.05)
        return np.concatenate(
            [3 * regret, (weight * (error - common)).ravel(), 0.6 * common, 0.02 * drift]
        )

    result = least_squares(
        residuals, guess, bounds=(0, np.inf), loss="soft_l1", f_scale=0.03, x_scale=guess
    )
    picked = np.take_along_axis(loss, predict(result.x).argmin(0, keepdims=True), 0)
    close = np.mean(picked <= np.log(1.05))
    print(f"edge {edge}: {close:.1%} of {len(cases)} picks within 5%", file=sys.stderr)
    return dict(zip(kernels, result.x.reshape(len(kernels), -1), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=Path)
    parser.add_argument("library", type=Path, help="libridgeline_shim.so")
    args = parser.parse_args()
    shim = ctypes.CDLL(str(args.library.resolve()))
    cases = [json.loads(line) for line in args.lines.read_text().splitlines()]
    for edge in (16, 32, 64):
        own = [case for case in cases if min(case["block"], 64) == edge]
        for kernel, rates in fit(shim, own, edge).items():
            numbers = ", ".join(f"{round(rate, 4):.3g}" for rate in rates)
            print(f"  RatesRow{{Kernel::{kernel.replace('-', '')}, {edge}, {{{numbers}}}}},")


if __name__ == "__main__":
    main()
