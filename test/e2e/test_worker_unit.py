"""The worker's unit under a real systemd, which runs in namespaces of its own with only the units
that a shutdown needs. Docker, its container and the leader are stand-ins."""

import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import ROOT, wait_for
from harness.stub import stub_program

pytestmark = pytest.mark.full

BOOT = """
echo $$ >"$1/cgroup.procs"
exec unshare --cgroup --ipc --mount --net --pid --uts --fork --kill-child --mount-proc sh -ec '
  mount --bind -o ro /proc/sys /proc/sys
  mount -o remount,bind,ro /sys
  mount -t cgroup2 none /sys/fs/cgroup
  mount -t tmpfs none /run
  mount -t tmpfs none /etc
  mount -t tmpfs none /dev
  mknod -m 666 /dev/null c 1 3
  mknod -m 666 /dev/urandom c 1 9
  ln -s /proc/self/fd /dev/fd
  exec /lib/systemd/systemd --unit=multi-user.target --log-target=null'
"""
BARE = "[Unit]\nDefaultDependencies=no\n"


class Machine:
    def __init__(self, folder, cleanups):
        self.folder, self.cleanups, self.units = folder, cleanups, folder / "units"
        shutil.copytree(ROOT / "worker", self.units)
        unit = self.units / "swarmctl-worker.service"
        hook = "swarmctl-worker-hook"
        unit.write_text(unit.read_text().replace(hook, str(self.units / hook)))
        for name in "sysinit", "basic", "shutdown", "network-online":
            self.write(f"{name}.target", BARE)
        self.write("multi-user.target", BARE + "Wants=swarmctl-worker.service")
        for name in "reboot", "poweroff":
            self.write(f"{name}.target", BARE + "Requires=shutdown.target\nAfter=shutdown.target")
        (folder / "token").write_text("a-token")
        leave = f"[[ $1 != swarm ]] || >{folder}/left"
        stub_program(folder, "docker", f"{leave}; echo active false 192.0.2.1:2377")
        # The drain outlasts the unit's own timeout, which is cut to 2 s below.
        drain = f"""echo asked >>{folder}/log; sleep 5; echo answered >>{folder}/log
            printf '{{"status":"drained"}}\\n200'"""
        stub_program(folder, "curl", f"if [[ $* == *POST* ]]; then {drain}; else echo 200; fi")
        self.write(
            "swarmctl-worker.service.d/test.conf",
            f"[Service]\nTimeoutStopSec=2\nEnvironment=PATH={folder}:/usr/bin:/bin\n"
            f"Environment=SWARMCTL_DRAIN_TOKEN_FILE={folder}/token SWARMCTL_HOOK_BUDGET=30",
        )
        trap = f"trap 'echo stopped >>{folder}/log; exit' TERM"
        stub_program(folder, "serve", f"{trap}; echo started >>{folder}/log; sleep 600 & wait")

    def write(self, name, text):
        (self.units / name).parent.mkdir(exist_ok=True)
        (self.units / name).write_text(text + "\n")

    def boot(self):
        mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
        root = next(mount[1] for mount in mounts if mount[2] == "cgroup2")
        cgroup = tempfile.mkdtemp(prefix="swarmctl-test.", dir=root)
        remove = ["find", cgroup, "-depth", "-type", "d", "-delete"]
        self.cleanups.callback(
            wait_for, "the cgroup to go", lambda: subprocess.run(remove).returncode == 0
        )
        env = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "container": "test",
            "SYSTEMD_UNIT_PATH": f"/run/systemd/transient:/run/systemd/system:{self.units}",
            "SYSTEMD_GENERATOR_PATH": "/run/none",
        }
        outer = self.cleanups.enter_context(
            subprocess.Popen(["sh", "-ec", BOOT, "sh", cgroup], env=env)
        )
        self.cleanups.callback(outer.kill)
        children = Path(f"/proc/{outer.pid}/task/{outer.pid}/children")
        self.pid = wait_for("the namespaces", lambda: children.read_text().strip())
        name = Path(f"/proc/{self.pid}/comm")
        wait_for("systemd", lambda: name.read_text() == "systemd\n")
        wait_for("the boot", lambda: self.run("systemctl", "is-system-running") == "running")

    def run(self, *command):
        enter = ["nsenter", "--all", "--target", self.pid]
        return subprocess.run([*enter, *command], capture_output=True, text=True).stdout.strip()

    @property
    def log(self):
        return (self.folder / "log").read_text().split() if (self.folder / "log").exists() else []


@pytest.fixture
def machine(tmp_path):
    with ExitStack() as cleanups:
        yield Machine(tmp_path, cleanups)


def check_a_shutdown(machine, target="reboot.target"):
    """The container outlasts a drain, which takes longer than the unit's own timeout."""
    wait_for("the container", lambda: machine.log)
    machine.run("systemctl", "restart", "swarmctl-worker")
    state = ["systemctl", "show", "--value", "-p", "SubState", "swarmctl-worker"]
    wait_for("the unit to start", lambda: machine.run(*state) == "exited")
    assert machine.log == ["started"]
    machine.run("systemctl", "start", target)
    assert machine.log[:3] == ["started", "asked", "answered"]


@pytest.mark.parametrize("target, leaves", [("reboot.target", False), ("poweroff.target", True)])
def test_by_default_it_leaves_only_at_a_power_off(machine, target, leaves):
    machine.write("docker.service", f"[Service]\nExecStart={machine.folder}/serve")
    machine.boot()
    machine.run("systemctl", "start", "docker")
    check_a_shutdown(machine, target)
    assert (machine.folder / "left").exists() == leaves


@pytest.mark.parametrize(
    "unit",
    ["docker.service", "snap.docker.dockerd.service", "wg-quick@wg0.service", "tailscaled.service"],
)
def test_docker_and_tunnels_outlast_the_drain(machine, unit):
    machine.write(unit.replace("@wg0", "@"), f"[Service]\nExecStart={machine.folder}/serve")
    machine.boot()
    machine.run("systemctl", "start", unit)
    check_a_shutdown(machine)
    assert machine.log[3:] == ["stopped"]


@pytest.mark.parametrize(
    "arguments, file",
    [
        ("", "/etc/docker/daemon.json"),
        ("--config-file=/run/docker/other.json", "/run/docker/other.json"),
        ("--cgroup-parent our-containers.slice", "/run/docker/unused.json"),
    ],
)
def test_containers_in_a_custom_slice_outlast_the_drain(machine, arguments, file):
    stub_program(machine.folder, "dockerd", "sleep 600 & wait")
    machine.write("docker.service", f"[Service]\nExecStart={machine.folder}/dockerd {arguments}")
    # As runc asks for a container's scope.
    scope = "--scope --unit=docker-1a2b --slice=our-containers.slice -p DefaultDependencies=no"
    machine.write(
        "runc.service", f"{BARE}[Service]\nExecStart=systemd-run {scope} {machine.folder}/serve"
    )
    machine.write("daemon.json", '{\n  "cgroup-parent": "our-containers.slice"\n}')
    machine.boot()
    machine.run("install", "-D", machine.units / "daemon.json", file)
    machine.run("systemctl", "start", "docker", "runc")
    check_a_shutdown(machine)
