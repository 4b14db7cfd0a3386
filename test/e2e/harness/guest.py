"""A virtual machine as one of a lab's workers; see hack/guest --help."""

import socket
import subprocess
import time
from functools import cache
from pathlib import Path

from .engine import Engine, Json
from .lab import Host, Lab
from .releases import ROOT
from .services import IMAGE
from .wait import wait_for

NAME = "w99"
DOCKER_PORT = 2375
SHELL_PORT = 2300
SLOW = 400  # Seconds that anything may take under emulation, on a busy machine.


@cache
def _machine() -> Path:
    made = subprocess.run([ROOT / "hack/guest"], stdout=subprocess.PIPE, text=True, check=True)
    return Path(made.stdout.strip())


class Guest(Host):
    """Boots at once, so that other work can go on until join(). It ends with the lab.

    It has copies of `files` in /root. `engine`, docker() and shell() reach it, but nothing does
    that enters a node's namespaces.
    """

    def __init__(self, lab: Lab, *files: Path) -> None:
        super().__init__(lab, NAME)
        self.engine = Engine(self.socket, timeout=SLOW)
        self._dir = self.socket.parent
        self._dir.mkdir()
        hub = lab.hub
        hub.run("cp", "--sparse=always", _machine() / "disk", self._dir)
        for file in files:
            copy = f'cd /root\nwrite "{file}" {file.name}\n'
            hub.run("debugfs", "-w", "-f", "-", self._dir / "disk", input=copy)
        hub.run("ip", "tuntap", "add", NAME, "mode", "tap")
        hub.run("ip", "link", "set", NAME, "up", "master", "lan")
        # The Docker CLI closes its half of a connection early, and still wants the answer.
        relay = [f"UNIX-LISTEN:{self.socket},fork", f"TCP:{self.address}:{DOCKER_PORT}"]
        hub.spawn("socat", "-t", SLOW, *relay, log=self._dir / "relay.log")
        self.power_on()

    def power_on(self) -> None:
        """The disk is as the last shutdown left it."""
        self.lab.note(f"power on {NAME}")
        kernel = "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 mitigations=off"
        self._qemu = self.lab.hub.spawn(
            *("qemu-system-x86_64", "-accel", "tcg", "-smp", 1, "-m", 1536),
            *("-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"),
            *("-kernel", _machine() / "kernel", "-initrd", _machine() / "initrd"),
            *("-append", kernel, "-device", "virtio-rng-pci"),
            *("-drive", f"file={self._dir}/disk,format=raw,if=virtio"),
            *("-nic", f"tap,ifname={NAME},script=no,downscript=no,model=virtio-net-pci"),
            log=self._dir / "console.log",
        )

    def await_boot(self) -> None:
        def answers() -> Json:
            assert self._qemu.poll() is None, (self._dir / "console.log").read_text()
            return Engine(self.socket, timeout=5).get("/version")

        wait_for("the guest's Engine", answers, SLOW)
        # Its events are compared with other nodes', but the emulated clock gives whole seconds.
        stamp = float(self.shell("date +%s.%N"))
        self.shell(f"date -s '{time.time() - stamp:+.3f} seconds'")

    def join(self) -> None:
        self.await_boot()
        self.docker("import", "-c", "ENV PATH=/bin", self.lab.dir / "image.tar", IMAGE)
        token = self.lab.api.get("/swarm")["JoinTokens"]["Worker"]
        manager = self.lab[self.lab.leader()].address
        self.docker("swarm", "join", "--advertise-addr", self.address, "--token", token, manager)
        self.lab.hosts = self.lab.hosts | {NAME: self}
        wait_for("the guest to be ready", lambda: NAME in self.lab.ready(), SLOW)

    def shut_down(self, verb: str) -> None:
        """Runs `systemctl poweroff` or `reboot`. After either, it stays off until power_on()."""
        self.lab.note(f"systemctl {verb} on {NAME}")
        # From a timer, or the shutdown could end the shell before it has answered.
        self.shell(f"systemd-run --on-active=1 --timer-property=AccuracySec=1ms systemctl {verb}")
        assert self._qemu.wait(SLOW) == 0, (self._dir / "console.log").read_text()
        self.lab.note(f"{NAME} is off")

    def docker(self, *arguments: object, **options: Json) -> str:
        return self.lab.hub.docker("--host", f"unix://{self.socket}", *arguments, **options)

    def shell(self, line: str) -> str:
        """Runs one line of shell as root, and returns what it printed."""
        with self.lab.hub.network():
            peer = socket.create_connection((self.address, SHELL_PORT), SLOW)
        with peer, peer.makefile("rb") as answer:
            peer.sendall(line.encode() + b"\n")
            peer.shutdown(socket.SHUT_WR)
            output, _, status = answer.read().decode().rpartition("\n")
        assert status == "0", f"{line} exited {status}:\n{output}"
        return output.strip()
