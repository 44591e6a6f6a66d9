"""benchmarks/fit_cost_model.py finds again the rates that made up some times."""

import ctypes
import os
import runpy
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks/fit_cost_model.py"
SHIM = Path(os.environ["RIDGELINE_BIN"]).parents[1] / "lib/libridgeline_shim.so"
KERNELS = ["portable", "band-128"]


def random_case(random):
    m, k, n = (128 * int(2 ** random.uniform(1, 6)) for _ in range(3))
    steps = max(round(k / 32 * random.uniform(0.05, 0.9)), 1)
    row = np.array([1, steps, steps * random.uniform(1, 4)])
    workload = [*row * m / 128, *row, *row, *row]
    layout = {"by_columns": random.random() < 0.5, "padded": True}
    return {"m": m, "k": k, "n": n, **layout, "workloads": dict.fromkeys(KERNELS, workload)}


def test_fitted_rates_predict_other_shapes():
    if not SHIM.exists() or b"__asan_init" in SHIM.read_bytes():
        pytest.skip("needs the benchmarks' library, built without sanitizers")
    script, shim, random = runpy.run_path(SCRIPT), ctypes.CDLL(SHIM), np.random.default_rng(0)

    def predict(name, rates, case):
        sizes = [case["m"], case["k"], case["n"], 32, case["by_columns"], case["padded"]]
        shape, time = np.array([*sizes, *case["workloads"][name]], dtype=float), np.empty(1)
        shim.shim_predict(
            name.encode(), rates.ctypes, shape.ctypes, ctypes.c_size_t(1), time.ctypes
        )
        return time[0]

    true = {name: script["first_guess"](name, 32) * random.uniform(0.4, 2, 11) for name in KERNELS}
    cases = [random_case(random) for _ in range(220)]
    for case in cases:
        case["median_ns"] = {name: 1e3 * predict(name, true[name], case) for name in KERNELS}

    fitted = script["fit"](shim, cases[:200], 32)
    for case in cases[200:]:
        for name, nanoseconds in case["median_ns"].items():
            assert predict(name, fitted[name], case) == pytest.approx(nanoseconds / 1e3, rel=0.05)
