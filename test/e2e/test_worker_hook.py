"""The worker hook, against managers that are stubs. test_self_deployment.py has the real ones."""

import re
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack

import pytest
from harness import ROOT, wait_for
from harness.stub import StubServer, stub_program

HOOK = ROOT / "worker/swarmctl-worker-hook"
TOKEN = "the-drain-token"
DOWN, FROZEN, HANGS = "refuses connections", "answers nothing", "never ends a drain"


class Worker:
    def __init__(self, folder, cleanups):
        self.folder, self.cleanups = folder, cleanups
        self.asked = []  # (manager's number, method), in order.
        self.env = {
            "PATH": f"{folder}:/usr/bin:/bin",
            "SWARMCTL_DRAIN_TOKEN_FILE": str(folder / "token"),
            "http_proxy": "http://127.0.0.1:9",
        }
        (folder / "token").write_text(f" {TOKEN}\r\n")
        self.system_is("stopping")
        curl = shutil.which("curl")
        stub_program(folder, "curl", f'echo "$@" >>{folder}/arguments; exec {curl} "$@"')

    def system_is(self, state):
        stub_program(self.folder, "systemctl", f"echo {state}")

    def docker_says(self, info):
        script = f'[[ $1 == info ]] && {info}; [[ $* != "swarm leave" ]] || >{self.folder}/left'
        stub_program(self.folder, "docker", script)

    def managers(self, *scripts):
        """Each is DOWN, FROZEN, or its answers to /drain in turn, of which the last repeats."""
        # A port that is held on one loopback address is not handed to anyone else.
        port = self.cleanups.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        hosts = [f"127.0.1.{number + 1}" for number in range(len(scripts))]
        for number, (host, script) in enumerate(zip(hosts, scripts), 1):
            if script == FROZEN:
                self.cleanups.enter_context(socket.create_server((host, port)))
            elif script != DOWN:
                server = StubServer(self._answers(number, list(script)), (host, port))
                self.cleanups.callback(server.close)
        self.env["SWARMCTL_PORT"] = str(port)
        self.docker_says("echo active false " + " ".join(f"{host}:2377" for host in hosts))

    def _answers(self, number, script):
        ended = threading.Event()
        self.cleanups.callback(ended.set)

        def answer(call):
            if call.path == "/healthz":
                return 200, {}
            self.asked.append((number, call.method))
            if (call.path, call.headers["Authorization"]) != ("/drain", f"Bearer {TOKEN}"):
                return 401, {}
            status = script.pop(0) if len(script) > 1 else script[0]
            if status == HANGS:
                ended.wait()
                return 503, {}
            return status, {"left_early": self.left}

        return answer

    @property
    def left(self):
        return (self.folder / "left").exists()

    def run(self, command, **env):
        result = subprocess.run(
            [HOOK, command], env=self.env | env, capture_output=True, text=True, timeout=60
        )
        self.log = result.stderr
        assert '"left_early": true' not in self.log
        assert TOKEN not in result.stdout + self.log
        return result.returncode


@pytest.fixture
def worker(tmp_path):
    with ExitStack() as cleanups:
        yield Worker(tmp_path, cleanups)


@pytest.mark.parametrize(
    "managers, asked",
    [
        pytest.param([[503], [200], [503]], [1, 2], id="follower first"),
        pytest.param([DOWN, FROZEN, [200]], [3], id="dead managers first"),
        pytest.param([[503], [503, 200]], [1, 2, 1, 2], id="election"),
        pytest.param([[409, 200]], [1, 1], id="conflict"),
        pytest.param([[401], [503, 200]], [1, 2, 1, 2], id="token rolling out"),
        pytest.param([[404], [200]], [1], id="unknown node"),
    ],
)
def test_it_finds_the_leader_and_then_leaves(worker, managers, asked):
    worker.managers(*managers)
    assert worker.run("stop") == 0
    assert worker.asked == [(number, "POST") for number in asked]
    assert worker.left
    assert TOKEN not in (worker.folder / "arguments").read_text()


@pytest.mark.parametrize("manager", [DOWN, FROZEN, [HANGS], [503]], ids=str)
def test_it_leaves_when_the_budget_is_spent(worker, manager):
    worker.managers(manager)
    assert worker.run("stop", SWARMCTL_HOOK_BUDGET="4") == 1
    assert "no leader answered in 4 s" in worker.log
    assert worker.left


def test_a_hung_docker_does_not_hang_it(worker):
    worker.docker_says("exec sleep 600")
    assert worker.run("stop", SWARMCTL_HOOK_BUDGET="2") == 1
    assert "Docker names no manager" in worker.log


def test_a_wrong_or_missing_token_leaves_at_once(worker):
    worker.managers([200], [200])
    (worker.folder / "token").write_text("another-token")
    assert worker.run("stop") == 1
    assert "the drain token is wrong" in worker.log and worker.left
    (worker.folder / "token").unlink()
    assert worker.run("stop") == 1
    assert "no usable drain token" in worker.log
    assert worker.asked == [(1, "POST"), (2, "POST")]


def test_a_command_gives_the_token_and_the_file_stands_in(worker):
    worker.managers([200])
    assert worker.run("drain", SWARMCTL_DRAIN_TOKEN_COMMAND="echo half; false") == 0
    (worker.folder / "token").write_text("stale")
    assert worker.run("drain", SWARMCTL_DRAIN_TOKEN_COMMAND=f"echo {TOKEN}") == 0


def test_configured_managers_come_first(worker):
    worker.managers([200], [503])
    assert worker.run("drain", SWARMCTL_MANAGERS="127.0.1.2") == 0
    assert worker.asked == [(2, "POST"), (1, "POST")]


@pytest.mark.parametrize("info", ["active true 127.0.1.1:2377", "inactive false"])
def test_it_does_nothing_where_there_is_no_worker(worker, info):
    worker.managers([200])
    worker.docker_says(f"echo {info}")
    assert worker.run("stop") == 0
    assert not worker.asked and not worker.left


def test_a_node_that_the_leader_calls_a_manager_stays(worker):
    worker.managers([403])
    assert worker.run("stop") == 0
    assert worker.asked and not worker.left


def test_stopping_the_unit_on_a_running_machine_does_nothing(worker):
    worker.managers([200])
    worker.system_is("running")
    assert worker.run("start") == worker.run("stop") == 0
    assert not worker.asked and not worker.left


@pytest.mark.parametrize("at_boot", [200, 409], ids=["drained itself", "drained by an operator"])
def test_drain_mode_stays_and_undrains_at_boot(worker, at_boot):
    worker.managers([200, 503, at_boot])
    worker.env["SWARMCTL_HOOK_MODE"] = "drain"
    assert worker.run("stop") == worker.run("start") == 0
    assert [method for _, method in worker.asked] == ["POST", "DELETE", "DELETE"]
    assert not worker.left


def test_a_shutdown_ends_the_undrain_from_boot(worker):
    worker.managers([503])
    worker.env["SWARMCTL_HOOK_MODE"] = "drain"
    start = subprocess.Popen([HOOK, "start"], env=worker.env)
    worker.cleanups.callback(start.kill)
    wait_for("the first attempt", lambda: worker.asked)
    worker.run("stop", MAINPID=str(start.pid), SWARMCTL_HOOK_BUDGET="2")
    assert start.wait(30) != 0


@pytest.mark.parametrize("name", ["SWARMCTL_HOOK_MODE", "SWARMCTL_PORT", "SWARMCTL_HOOK_BUDGET"])
def test_a_bad_setting_is_named(worker, name):
    worker.managers([200])
    assert worker.run("stop", **{name: "70s"}) == 2
    assert name in worker.log and not worker.left


def test_the_budgets_fit_into_the_unit():
    hook, unit = HOOK.read_text(), (ROOT / "worker/swarmctl-worker.service").read_text()
    asking, leaving = (int(n) for n in re.findall(r"(?:HOOK_BUDGET:-|LEAVE_BUDGET=)(\d+)", hook))
    assert asking + leaving < int(re.search(r"TimeoutStopSec=(\d+)", unit)[1])
