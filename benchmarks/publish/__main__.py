"""Writes the figures of the stored run into the manual. Given a run's folder, it stores that first.

With --check it writes nothing, and exits 1 if the manual or the suite disagrees with that run.
"""

import argparse
import re
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from decisions import records, summary
from plots import PLOTS
from stored import Run
from tables import TABLES

ARCHIVE = "benchmarks/h100.tar.xz"
PAGES = ["README.md", "docs/performance.md", "docs/decisions.md"]
PARTS = {**TABLES, "summary": summary, "records": records}
REGION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def store(folder: Path, archive: Path) -> None:
    """Without the reports, which `ridgeline run` makes again."""

    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid = entry.gid = entry.mtime = 0
        entry.uname = entry.gname = ""
        return None if Path(entry.name).stem == "report" else entry

    with tarfile.open(archive, "w:xz", preset=9) as tar:
        tar.add(folder, "h100", filter=anonymous)


def generate(root: Path, run: Run) -> dict[str, str]:
    def fill(region: re.Match[str]) -> str:
        return f"{region[1]}\n{PARTS[region[2]](run)}\n\n{region[3]}"

    pages = {page: REGION.sub(fill, (root / page).read_text()) for page in PAGES}
    return pages | {f"docs/images/{name}.svg": plot(run) for name, plot in PLOTS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("run", nargs="?", type=Path)
    mode.add_argument("--check", action="store_true")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2])
    parser.add_argument("--program", type=Path, help="by default, build/bin/ridgeline")
    options = parser.parse_args()
    root: Path = options.root
    with tempfile.TemporaryDirectory() as scratch:
        if options.run is None:
            with tarfile.open(root / ARCHIVE) as tar:
                tar.extractall(scratch)
        folder = options.run or Path(scratch, "h100")
        run = Run(folder, options.program or root / "build/bin/ridgeline")
        if run.suite != tomllib.loads((root / "benchmarks/claims.toml").read_text()):
            sys.exit("benchmarks/claims.toml is not the suite that was run: run it again")
        files = generate(root, run)
    if options.run:
        store(options.run, root / ARCHIVE)
    if options.check:
        if stale := [name for name, text in files.items() if (root / name).read_text() != text]:
            sys.exit(f"{', '.join(stale)}: not as the stored run has it; run benchmarks/publish")
        return
    for name, text in files.items():
        (root / name).write_text(text)


if __name__ == "__main__":
    main()
