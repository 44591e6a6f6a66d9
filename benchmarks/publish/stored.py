"""A run of claims.toml, as ridgeline reports it."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any


class Row:
    def __init__(self, run: "Run", entry: dict[str, Any]) -> None:
        self.case: str = entry["case"]
        self.params: dict[str, Any] = entry["params"]
        (case,) = (case for case in run.suite["case"] if case["name"] == self.case)
        swept = [name for name, given in case["params"].items() if isinstance(given, list)]
        self.swept = ", ".join(f"{name} {self.params[name]}" for name in swept)
        self.results = {result["name"]: result for result in entry["results"]}
        self._run, self._folder = run, run.folder / "rows" / f"{entry['row']:04}"

    def us(self, name: str = "ridgeline") -> float:
        return float(self.results[name]["median_ns"]) / 1e3

    def over(self, peer: str, name: str = "ridgeline") -> float:
        """How many times as fast as `peer` the result is."""
        return self.us(peer) / self.us(name)

    def tflops(self, name: str = "ridgeline") -> float:
        return float(self.results[name]["flops"]) / self.us(name) / 1e6

    def gigabytes(self) -> float:
        """In a second."""
        return float(self.results["ridgeline"]["bytes"]) / self.us() / 1e3

    def figures(self) -> Any:
        return json.loads((self._folder / "figures.json").read_text())

    def kernel(self) -> Any:
        """The analysis of its longest kernel, or None if it was not profiled."""
        profile = self._folder / "profile"
        return self._run.ask("analyze", profile)["kernels"][0] if profile.exists() else None


class Run:
    def __init__(self, folder: Path, program: Path) -> None:
        self.folder, self._program = folder, program
        self.report = self.ask("run", folder)
        if not self.report["run"]["finished"] or not self.report["run"]["with_profiling"]:
            sys.exit(f"{folder} must be a finished run, made with --with-profiling")
        self.suite = tomllib.loads(json.loads((folder / "run.json").read_text())["suite"])
        self.rows = [Row(self, entry) for entry in self.report["rows"]]

    def ask(self, command: str, path: Path) -> Any:
        arguments = [str(self._program), command, str(path), "--format=json"]
        done = subprocess.run(arguments, capture_output=True, text=True, check=False)
        return json.loads(done.stdout) if done.stdout else sys.exit(done.stderr)

    def select(self, case: str, **params: object) -> list[Row]:
        """A case that ends in "-" stands for all that start so."""
        return [
            row
            for row in self.rows
            if (row.case.startswith(case) if case.endswith("-") else row.case == case)
            and params.items() <= row.params.items()
        ]

    def row(self, case: str, **params: object) -> Row:
        (found,) = self.select(case, **params)
        return found
