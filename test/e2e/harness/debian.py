"""A clean Debian, as a user's machine that has never seen the checkout."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from .engine import Json
from .lab import Finished, Host, _run
from .releases import ROOT

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"


class Debian:
    """A new root of Debian 12 or 13, with only apt and the essential packages.

    subprocess.run([ROOT / "hack/package", TREE, tmp_path], check=True)
    with Debian(13) as debian:
        debian.install(*tmp_path.glob("*.deb"))
        debian.run("swarmctl", "-H", f"unix://{lab['m1'].socket}", "plan", on=lab.hub)
    """

    def __init__(self, release: int) -> None:
        tar = _run([str(ROOT / "hack/base"), str(release)], timeout=1800).stdout.strip()
        self.root = Path(tempfile.mkdtemp(prefix=f"debian-{release}-", dir=Path(tar).parent))
        subprocess.run(["tar", "-xf", tar, "-C", self.root], check=True)
        for file in "/etc/hosts", "/etc/resolv.conf":
            shutil.copy(file, self.root / "etc")

    def __enter__(self) -> "Debian":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.root)

    def run(
        self, *command: object, on: Host | None = None, check: bool = True, **options: Json
    ) -> Finished:
        """Runs a command as root, with none of our variables. What it starts ends with it.

        On a host of a lab, it has that host's network, and the lab's sockets at their usual paths.
        Otherwise it has this machine's network, for apt. Options are those of subprocess.run.
        """
        words: list[object] = ["bwrap", "--dev-bind", self.root, "/", "--chdir", "/root"]
        words += ["--dev", "/dev", "--proc", "/proc", "--bind", "/sys", "/sys", "--tmpfs", "/run"]
        words += ["--unshare-pid", "--unshare-uts", "--die-with-parent", "--clearenv"]
        words += ["--setenv", "PATH", PATH, "--setenv", "HOME", "/root"]
        if on:
            words = [*on.command(*words, "--bind", on.lab.dir, on.lab.dir)]
        return _run([str(word) for word in [*words, "--", *command]], check, **options)

    def copy_in(self, file: Path) -> str:
        """Returns the path that the copy has inside."""
        shutil.copy(file, self.root / "tmp")
        return f"/tmp/{file.name}"

    def install(self, *packages: str | Path) -> None:
        """Installs packages by name, or from .deb files, with only what they depend on."""
        names = [self.copy_in(p) if isinstance(p, Path) else p for p in packages]
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "Acquire::Retries=3"]
        self.run(*apt, "update")
        self.run(*apt, "install", "--yes", "--no-install-recommends", *names, timeout=1800)
