"""swarmctl, installed outside the checkout."""

import os
import re
import shutil
import subprocess

import pytest
from harness import ROOT, TREE, Controller


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check_it_rebalances(lab, monkeypatch, program):
    monkeypatch.setenv("SWARMCTL_BIN", str(program))
    with lab.only_on("w1"):
        lab.create("web", 2)
    Controller(lab["m1"], REBALANCE_TRIGGERS="none").await_leading().cli("rebalance", "--wait")
    assert lab.placement("web") == {"w1": 1, "w2": 1}


def test_the_deb_rebalances_a_lab(lab, monkeypatch, tmp_path):
    run(ROOT / "hack/package", TREE, tmp_path)
    (deb,) = tmp_path.glob("swarmctl_*.deb")
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    usr = tmp_path / "root/usr"

    depends = set(re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", deb, "Depends")))
    for library in re.findall(r"NEEDED +(\S+)", run("objdump", "-p", usr / "bin/swarmctl")):
        owner = run("dpkg-query", "--search", f"*-linux-gnu/{library}").split(": ")[0]
        names = run("dpkg-query", "--show", "--showformat=${Package} ${Provides}", owner)
        assert depends & set(re.split("[ ,]", names)), library
    assert os.access(usr / "bin/swarmctl-worker-hook", os.X_OK) and "curl" in depends
    assert (usr / "lib/systemd/system/swarmctl-worker.service").is_file()
    assert os.listdir(usr / "share/swarmctl/monitoring") and not (usr / "include").exists()
    check_it_rebalances(lab, monkeypatch, usr / "bin/swarmctl")


def test_another_project_links_compose(tmp_path):
    run("cmake", "--install", TREE, "--component", "sdk", "--prefix", tmp_path / "staged")
    prefix = (tmp_path / "staged").rename(tmp_path / "moved")
    source = shutil.copytree(ROOT / "test/e2e/consumer", tmp_path / "consumer")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=clang++-19"]
    if "SWARMCTL_SANITIZE:BOOL=ON" in (TREE / "CMakeCache.txt").read_text():
        options.append("-DCMAKE_EXE_LINKER_FLAGS=-fsanitize=address,undefined")
    run("cmake", "-S", source, "-B", source / "build", "-G", "Ninja", *options)
    run("cmake", "--build", source / "build")
    stack = "services: {web: {image: nginx}, db: {image: postgres}}"
    assert run(source / "build/list_services", input=stack) == "demo_db\ndemo_web\n"


@pytest.mark.full
@pytest.mark.timeout(5400)
def test_a_clone_installs_and_its_deb_installs_on_a_minimal_debian(lab, monkeypatch, tmp_path):
    clone, system = tmp_path / "clone", tmp_path / "debian"
    run("git", "clone", ROOT.as_uri(), clone)
    run(clone / "hack/package")
    run("cmake", "--install", clone / "build/release", "--prefix", tmp_path / "prefix")

    run(ROOT / "hack/base")
    system.mkdir()
    lab.cleanups.callback(shutil.rmtree, system)
    run("tar", "-xf", ROOT / "build/debian/minimal.tar", "-C", system)
    (deb,) = clone.glob("build/swarmctl_*.deb")
    for file in deb, "/etc/hosts", "/etc/resolv.conf":
        shutil.copy(file, system / "etc")
    script = f"apt-get update && apt-get install -y --no-install-recommends /etc/{deb.name}"
    script += " && swarmctl --version && swarmctl-worker-hook --help"
    run("unshare", "--mount", "--pid", "--fork", f"--root={system}", "sh", "-c", script)

    shutil.rmtree(clone)
    check_it_rebalances(lab, monkeypatch, tmp_path / "prefix/bin/swarmctl")
