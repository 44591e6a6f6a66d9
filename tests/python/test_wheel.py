"""What `pip install .` gives."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import ridgeline

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
USE = """
import sys, torch, ridgeline
a = ridgeline.BlockSparse.from_dense(3 * torch.eye(32), 16)
print(ridgeline.spmm(a, torch.ones(32, 2).half()).sum().item(), ridgeline.__file__)
assert not {"scipy", "transformers", "safetensors"} & set(sys.modules)
"""


def output(*command, **options):
    return subprocess.check_output([str(part) for part in command], text=True, **options)


def test_the_wheel_suits_any_python_and_needs_no_compiler(tmp_path):
    """It is built without the GPU code and the program, which take ten minutes."""
    pytest.importorskip("scikit_build_core")
    defines = [f"--config-settings=cmake.define.RIDGELINE_{part}=OFF" for part in ("CUDA", "CLI")]
    output(*PIP, "wheel", "--no-build-isolation", "--no-deps", *defines, "-w", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.name.startswith(f"ridgeline-{ridgeline.__version__}-cp311-abi3-linux_")
    files = {name for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name}
    assert {name for name in files if not name.endswith(".py")} == {
        "ridgeline/py.typed",
        "ridgeline/_C.abi3.so",
        "ridgeline/_C.pyi",
    }

    site = tmp_path / "site"
    output(*PIP, "install", "--no-deps", "--target", site, wheel)
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": ""}
    printed = output(sys.executable, "-c", USE, cwd=tmp_path, env=environment)
    assert printed.split() == ["192.0", str(site / "ridgeline/__init__.py")]


def test_the_library_links_neither_python_nor_pytorch_nor_cuda():
    library = Path(ridgeline.__file__).with_name("_C.abi3.so")
    needed = [line for line in output("readelf", "-d", library).splitlines() if "NEEDED" in line]
    assert needed and not any(word in line for line in needed for word in ("py", "torch", "cud"))
    symbols = [line.split() for line in output("readelf", "-W", "--dyn-syms", library).splitlines()]
    exported = {fields[7] for fields in symbols if fields[4:5] == ["GLOBAL"] and fields[6] != "UND"}
    assert exported == {"PyInit__C"}


def test_the_wheels_files_hold_the_command_and_its_tracer(tmp_path):
    build = Path(os.environ.get("RIDGELINE_BUILD_DIR", "none"))
    if not (build / "bin/ridgeline").exists() or not shutil.which("cmake"):
        pytest.skip("needs a build with the program")
    output("cmake", "--install", build, "--component", "wheel", "--prefix", tmp_path)
    assert ridgeline.__version__ in output(tmp_path / "bin/ridgeline", "--version")
    tracer = "ridgeline/libridgeline_tracer.so"
    assert bool(list(tmp_path.glob(f"lib*/{tracer}"))) == (build / "lib" / tracer).exists()
    assert not (tmp_path / "include").exists()


@pytest.mark.parametrize("option", ["--prefix", "--target"])
def test_pip_keeps_the_tracers_folder_beside_the_commands(tmp_path, option):
    """The wheel is a stand-in, laid out as pyproject.toml lays out the real one."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["scikit-build"]
    tracer = f"{settings['cmake']['define']['CMAKE_INSTALL_LIBDIR']}/ridgeline/tracer.so"
    wheel = tmp_path / "layout-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as files:
        for name in ("module.py", "layout-1.data/scripts/command", f"layout-1.data/data/{tracer}"):
            files.writestr(name, "")
        files.writestr("layout-1.dist-info/METADATA", "Name: layout\nVersion: 1\n")
        files.writestr("layout-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        files.writestr("layout-1.dist-info/RECORD", "")
    output(*PIP, "install", "--no-index", option, tmp_path / "site", wheel)
    (command,) = tmp_path.glob("site/**/bin/command")
    assert (command.parents[1] / tracer).exists()
