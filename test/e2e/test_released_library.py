"""Programs written against a released compose/ build unchanged against today's."""

import hashlib
import shutil
import subprocess

import pytest
from harness import ROOT, TREE
from released import recorded, release_of


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("listed", recorded("example.sha256"), ids=release_of)
def test_the_example_is_as_it_was_released(listed):
    """test_packages.py builds it. A new example belongs in a new folder."""
    sums = dict(line.split()[::-1] for line in listed.open())
    assert "test/e2e/consumer/main.cpp" in sums
    assert {path: hashlib.sha256((ROOT / path).read_bytes()).hexdigest() for path in sums} == sums


@pytest.mark.parametrize("program", recorded("library.cc"), ids=release_of)
def test_every_released_function_compiles_links_and_answers(program, tmp_path):
    run("cmake", "--install", TREE, "--component", "sdk", "--prefix", tmp_path / "prefix")
    shutil.copy(ROOT / "test/e2e/consumer/CMakeLists.txt", tmp_path)
    shutil.copy(program, tmp_path / "main.cpp")
    options = [f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", "-DCMAKE_CXX_COMPILER=clang++-19"]
    if "SWARMCTL_SANITIZE:BOOL=ON" in (TREE / "CMakeCache.txt").read_text():
        options.append("-DCMAKE_EXE_LINKER_FLAGS=-fsanitize=address,undefined")
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", *options)
    run("cmake", "--build", tmp_path / "build")
    run(tmp_path / "build/list_services")
