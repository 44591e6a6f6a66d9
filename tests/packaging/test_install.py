"""The library as another project sees it: installed, or added as a subdirectory."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = os.environ.get("RIDGELINE_BUILD_DIR")
CMAKE = os.environ.get("RIDGELINE_CMAKE")

pytestmark = pytest.mark.skipif(not BUILD, reason="run this through CTest, which names the build")


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved, as a package's is."""
    folder = tmp_path_factory.mktemp("install")
    run(CMAKE, "--install", BUILD, "--prefix", folder / "staging")
    return (folder / "staging").rename(folder / "moved here")


def build(project, *options):
    run(CMAKE, "-S", project, "-B", project / "build", "-G", "Ninja", *options)
    run(CMAKE, "--build", project / "build")
    return project / "build"


def write_project(folder, body):
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(consumer LANGUAGES CXX)\n{body}"
    )


def test_examples_build_outside_the_tree_and_are_right(prefix, tmp_path):
    project = shutil.copytree(
        ROOT / "examples/cpp", tmp_path / "example", ignore=shutil.ignore_patterns("build")
    )
    built = build(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert re.fullmatch(
        r"back end: (cpu, kernel: cpu|cuda, kernel: (sm90|portable)), wrong elements: 0 of 49152\n",
        run(built / "spmm_example"),
    )
    assert re.fullmatch(
        r"back end: (cpu|cuda), wrong elements: 0 of 15360\n", run(built / "nvfp4_example")
    )


def test_headers_stand_alone_and_the_library_links_into_a_shared_one(prefix, tmp_path):
    headers = sorted((ROOT / "include/ridgeline").glob("*.hpp"))
    assert headers
    for header in headers:
        (tmp_path / f"{header.stem}.cpp").write_text(f"#include <ridgeline/{header.name}>\n")
    sources = " ".join(f"{header.stem}.cpp" for header in headers)
    write_project(
        tmp_path,
        f"""
        find_package(ridgeline REQUIRED)
        add_library(plugin SHARED {sources})
        target_link_libraries(plugin PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,ridgeline::ridgeline>)
        target_link_options(plugin PRIVATE LINKER:--no-undefined)
        """,
    )
    assert (build(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}") / "libplugin.so").exists()


def test_package_names_no_path_of_the_build(prefix):
    files = list(prefix.rglob("*.cmake"))
    assert files
    for file in files:
        assert str(ROOT) not in file.read_text()
        assert BUILD not in file.read_text()


def test_installed_program_runs(prefix):
    assert "spmm" in run(prefix / "bin/ridgeline", "--help")


def test_subdirectory_adds_the_library_alone(tmp_path):
    write_project(
        tmp_path,
        f"""
        add_subdirectory([[{ROOT}]] ridgeline)
        if(TARGET ridgeline_cli OR TARGET CLI11::CLI11 OR TARGET GTest::gtest OR CMAKE_BUILD_TYPE)
          message(FATAL_ERROR "ridgeline brought more than its library")
        endif()
        add_executable(consumer [[{ROOT}/examples/cpp/spmm_example.cpp]])
        target_compile_features(consumer PRIVATE cxx_std_20)
        target_link_libraries(consumer PRIVATE ridgeline::ridgeline)
        """,
    )
    # Without CUDA or sanitizers, with which compiling the library again would take minutes.
    built = build(tmp_path, "-DRIDGELINE_CUDA=OFF", "-DCMAKE_CXX_FLAGS=")
    assert "wrong elements: 0 of" in run(built / "consumer")
