"""The command of the stored suite's cases. Its times are made up."""

import json
import os
import sys
from pathlib import Path

import fake_gpu


def write(path, **times):
    results = [
        {"name": name, "peer": name == "theirs", "flops": 1e9, "bytes": 1e6}
        | {"samples_ns": [ns + step % 3 for step in range(6)]}
        for name, ns in times.items()
    ]
    Path(path).write_text(json.dumps({"schema": 1, "gpu": fake_gpu.GPU, "results": results}))


if sys.argv[1] == "trace":
    gpu = fake_gpu.Gpu()
    gpu.launch("_Z4gemmPf", 7_000_000)  # Outside the range.
    with gpu.range("step"):
        gpu.copy("host-to-device", 4096, 2000)
        for ns in [900_000, *[int(os.environ["GEMM_NS"])] * 6]:
            gpu.launch("_Z4gemmPf", ns, counters=fake_gpu.TENSOR_CORES)
            gpu.launch("_Z5scalePf", 20_000, counters=fake_gpu.SPILLS)
elif sys.argv[1] == "json":
    write(os.environ["RIDGELINE_RESULTS"], mine=int(sys.argv[2]), theirs=60_000)
else:
    for row in json.loads(Path(os.environ["RIDGELINE_ROWS"]).read_text())["rows"]:
        write(row["results"], mine=10 * row["params"]["size"])
