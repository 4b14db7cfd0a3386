"""The worker hook, against managers that are stubs. test_self_deployment.py has the real ones."""

import fcntl
import re
import shutil
import socket
import subprocess
import threading
from contextlib import ExitStack
from urllib.parse import parse_qsl, urlsplit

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
        self.queries = []  # Of the same requests.
        self.verdict = "drained"
        self.in_round = False
        self.kept = []
        self.route = "/drain"
        self.env = {
            "PATH": f"{folder}:/usr/bin:/bin",
            "SWARMCTL_DRAIN_TOKEN_FILE": str(folder / "token"),
            "SWARMCTL_HOOK_ENV_FILE": str(folder / "worker.env"),
            "SWARMCTL_REBOOT_LOCKS": f"{folder}/missing,{folder}/lock",
            "http_proxy": "http://127.0.0.1:9",
        }
        (folder / "token").write_text(f" {TOKEN}\r\n")
        self.system_is("stopping", "9 poweroff.target start waiting")
        self.logind_blocks("")
        curl = shutil.which("curl")
        stub_program(folder, "curl", f'echo "$@" >>{folder}/arguments; exec {curl} "$@"')

    def system_is(self, state, jobs=""):
        script = f'if [[ $1 == list-jobs ]]; then echo "{jobs}"; else echo {state}; fi'
        stub_program(self.folder, "systemctl", script)

    def logind_blocks(self, what):
        stub_program(self.folder, "busctl", f"echo 's \"{what}\"'")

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
            url = urlsplit(call.path)
            self.queries.append(dict(parse_qsl(url.query)))
            if (url.path, call.headers["Authorization"]) != (self.route, f"Bearer {TOKEN}"):
                return 401, {}
            status = script.pop(0) if len(script) > 1 else script[0]
            if status == HANGS:
                ended.wait()
                return 503, {}
            return status, {
                "status": self.verdict,
                "left_early": self.left,
                "kept": self.kept,
                "in_round": self.in_round,
            }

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
    ],
)
def test_it_finds_the_leader_and_then_leaves(worker, managers, asked):
    worker.managers(*managers)
    assert worker.run("stop") == 0
    assert worker.asked == [(number, "POST") for number in asked]
    assert worker.left
    assert TOKEN not in (worker.folder / "arguments").read_text()


@pytest.mark.parametrize("manager", [DOWN, FROZEN, [HANGS], [503]], ids=str)
def test_it_stays_when_no_leader_answers(worker, manager):
    worker.managers(manager)
    assert worker.run("stop", SWARMCTL_HOOK_BUDGET="4") == 1
    assert "no leader answered in 4 s" in worker.log
    assert "stays in the Swarm" in worker.log and not worker.left


def test_it_stays_when_the_leader_does_not_know_it(worker):
    worker.managers([404], [200])
    assert worker.run("stop") == 0
    assert worker.asked == [(1, "POST")] and not worker.left


def test_half_an_answer_is_no_answer(worker):
    worker.managers([200])
    half = """printf '{"status":"drained","ke\\n200'; exit 18"""
    stub_program(worker.folder, "curl", f"[[ $* != *POST* ]] || {{ {half}; }}")
    assert worker.run("stop", SWARMCTL_HOOK_BUDGET="2") == 1
    assert not worker.left


@pytest.mark.parametrize(
    "mode, target, leaves",
    [
        ("", "poweroff", True),
        ("", "halt", True),
        ("", "reboot", False),
        ("", "kexec", False),
        ("", "shutdown", False),
        ("auto", "poweroff", True),
        ("auto", "reboot", False),
        ("leave", "reboot", True),
        ("drain", "poweroff", False),
    ],
)
def test_the_mode_and_the_kind_of_shutdown_say_whether_it_leaves(worker, mode, target, leaves):
    worker.managers([200])
    worker.system_is("stopping", f"9 {target}.target start waiting")
    assert worker.run("stop", SWARMCTL_HOOK_MODE=mode) == 0
    assert worker.left == leaves
    assert worker.queries[0].get("local_data") == (None if leaves else "keep")


@pytest.mark.parametrize("mode", ["auto", "leave", "drain"])
def test_it_never_leaves_while_a_service_is_kept_for_it(worker, mode):
    worker.managers([200])
    worker.kept = [{"service": "db", "data": 'local volume "kept":[]'}]
    worker.env["SWARMCTL_HOOK_MODE"] = mode
    assert worker.run("stop") == 0
    assert worker.run("leave") == 1 and "a service is kept" in worker.log
    assert not worker.left


def test_a_hung_docker_does_not_hang_it(worker):
    worker.docker_says("exec sleep 600")
    assert worker.run("stop", SWARMCTL_HOOK_BUDGET="2") == 1
    assert "Docker names no manager" in worker.log


@pytest.mark.full
@pytest.mark.parametrize("slow", ["docker", "systemctl"])
def test_a_slow_machine_is_drained_all_the_same(worker, slow):
    worker.managers([200])
    program = worker.folder / slow
    delay = "[[ $1 != info && $1 != is-system-running ]] || sleep 11"
    program.write_text(program.read_text().replace("\n", f"\n{delay}\n", 1))
    assert worker.run("stop") == 0
    assert worker.asked == [(1, "POST")]


def test_a_wrong_or_missing_token_gives_up_at_once(worker):
    worker.managers([200], [200])
    (worker.folder / "token").write_text("another-token")
    assert worker.run("stop") == 1
    assert "the drain token is wrong" in worker.log and not worker.left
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
    assert worker.run("stop") == worker.run("start") == 0
    assert not worker.asked and not worker.left


def test_a_node_that_the_leader_calls_a_manager_stays(worker):
    worker.managers([403])
    assert worker.run("stop") == 0
    assert worker.asked and not worker.left


@pytest.mark.parametrize(
    "state",
    ["running", "degraded", "starting", "initializing", "maintenance", "offline", "unknown", ""],
)
def test_stopping_the_unit_without_a_shutdown_does_nothing(worker, state):
    worker.managers([200])
    worker.system_is(state, jobs="7 shutdown.target stop waiting")
    assert worker.run("stop") == 0
    assert not worker.asked and not worker.left


def test_a_hung_systemd_is_no_shutdown(worker):
    worker.managers([200])
    stub_program(worker.folder, "systemctl", "exec sleep 600")
    assert worker.run("stop", SWARMCTL_HOOK_BUDGET="2") == 0
    assert not worker.asked and not worker.left


def test_a_shutdown_during_the_boot_drains(worker):
    worker.managers([200])
    worker.system_is("starting", jobs="412 shutdown.target start waiting")
    assert worker.run("stop") == 0
    assert worker.asked == [(1, "POST")]


@pytest.mark.parametrize(
    "answer, verdict",
    [(200, "timed_out"), (200, "degraded"), (200, '"status":"drained"'), (404, ""), (403, "")],
)
def test_by_hand_only_drained_is_a_success(worker, answer, verdict):
    worker.managers([answer])
    worker.verdict = verdict
    assert worker.run("drain") == worker.run("leave") == 1
    assert worker.run("stop") == 0
    assert not worker.left


def test_by_hand_a_manager_is_not_taken_for_drained(worker):
    worker.docker_says("echo active true")
    assert worker.run("drain") == worker.run("leave") == 1
    worker.docker_says("echo inactive false")
    assert worker.run("drain") == worker.run("leave") == 0


@pytest.mark.parametrize("answer", [409, 404])
def test_by_hand_an_undrain_that_was_refused_fails(worker, answer):
    worker.managers([answer])
    assert worker.run("undrain") == 1


def test_each_request_asks_for_no_more_than_is_left(worker):
    worker.managers([503, 503, 200])
    assert worker.run("stop") == 0
    first, _, last = (int(query.pop("timeout").removesuffix("s")) for query in worker.queries)
    assert 50 < last <= first - 2 and first <= 66
    assert worker.queries == [{"at_most": "true", "leaving": "true"}] * 3


@pytest.mark.parametrize(
    "budget, least, most", [(300, 280, 296), (25, 10, 21), (4, 1, 1), (99999, 86400, 86400)]
)
def test_a_chosen_budget_sets_the_timeouts_of_the_drain_and_the_unit(worker, budget, least, most):
    worker.managers([200])
    stub_program(worker.folder, "systemd-notify", f'echo "$@" >{worker.folder}/notified')
    assert worker.run("stop", SWARMCTL_HOOK_BUDGET=str(budget), NOTIFY_SOCKET="stub") == 0
    (query,) = worker.queries
    assert list(query) == ["timeout", "leaving"] and least <= int(query["timeout"][:-1]) <= most
    name, microseconds = (worker.folder / "notified").read_text().split("=")
    assert name == "EXTEND_TIMEOUT_USEC" and budget < int(microseconds) / 1e6 <= budget + 10


@pytest.mark.parametrize(
    "command, mode, in_file, asks",
    [
        ("stop", "drain", "", "keep"),
        ("drain", "drain", "", "keep"),
        ("drain", "", 'SWARMCTL_HOOK_MODE=leave\nSWARMCTL_HOOK_MODE="drain"\n', "keep"),
        ("drain", "", "#SWARMCTL_HOOK_MODE=leave\n", "keep"),
        ("drain", "", "SWARMCTL_HOOK_MODE=leave\n", None),
        ("drain", "leave", "SWARMCTL_HOOK_MODE=drain\n", None),
        ("stop", "leave", "", None),
        ("leave", "drain", "", None),
    ],
)
def test_only_a_node_that_comes_back_asks_to_keep_all(worker, command, mode, in_file, asks):
    worker.managers([200])
    (worker.folder / "worker.env").write_text(in_file)
    assert worker.run(command, SWARMCTL_HOOK_MODE=mode) == 0
    assert worker.queries[0].get("local_data") == asks


@pytest.mark.parametrize("at_boot", [200, 409], ids=["drained itself", "drained by an operator"])
@pytest.mark.parametrize("mode", ["auto", "leave", "drain"])
def test_a_node_that_stayed_undrains_at_boot(worker, mode, at_boot):
    worker.managers([200, 503, at_boot])
    worker.kept = [{"service": "db", "data": 'local volume "db"'}]
    worker.env["SWARMCTL_HOOK_MODE"] = mode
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


def test_the_default_budgets_fit_into_the_unit():
    hook, unit = HOOK.read_text(), (ROOT / "worker/swarmctl-worker.service").read_text()
    asking, leaving = (int(n) for n in re.findall(r"(?:HOOK_BUDGET:-|LEAVE_BUDGET=)(\d+)", hook))
    assert asking + leaving < int(re.search(r"TimeoutStopSec=(\d+)", unit)[1])


@pytest.mark.parametrize("command, leaves", [("stop", False), ("leave", True)])
def test_a_reboot_in_a_round_does_not_leave_the_swarm(worker, command, leaves):
    worker.in_round = True
    worker.managers([200])
    assert worker.run(command) == 0
    assert worker.left == leaves


@pytest.mark.parametrize(
    "answers, status, reboots",
    [
        ([503, 200], 0, True),
        ([409], 0, False),
        ([429], 0, False),
        ([403], 0, False),
        ([401], 1, False),
    ],
)
def test_it_reboots_only_when_it_is_told_to(worker, answers, status, reboots):
    worker.route, worker.verdict = "/turn", "reboot"
    worker.managers(answers)
    needed, told = worker.folder / "needed", worker.folder / "told"
    settings = {"SWARMCTL_REBOOT_FILE": str(needed), "SWARMCTL_REBOOT_COMMAND": f": >{told}"}
    assert worker.run("turn", **settings) == 0 and not worker.asked
    needed.touch()
    assert worker.run("turn", **settings) == status
    assert told.exists() == reboots


@pytest.fixture
def rebooted(worker):
    """The file that the reboot command leaves, on a worker that needs a reboot."""
    worker.route, worker.verdict = "/turn", "reboot"
    worker.managers([200])
    (worker.folder / "needed").touch()
    worker.env["SWARMCTL_REBOOT_FILE"] = str(worker.folder / "needed")
    worker.env["SWARMCTL_REBOOT_COMMAND"] = f": >{worker.folder}/told"
    return worker.folder / "told"


def test_it_asks_for_no_turn_while_packages_are_being_installed(worker, rebooted):
    with open(worker.folder / "lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # As dpkg does.
        assert worker.run("turn") == 0
    assert "lock is held" in worker.log and not worker.asked and not rebooted.exists()
    assert worker.run("turn") == 0 and rebooted.exists()


def test_it_asks_for_no_turn_while_shutdown_is_inhibited(worker, rebooted):
    worker.logind_blocks("shutdown:sleep")
    assert worker.run("turn") == 0
    assert "inhibited" in worker.log and not worker.asked and not rebooted.exists()
    worker.logind_blocks("sleep:handle-lid-switch")
    assert worker.run("turn") == 0 and rebooted.exists()


def test_work_that_begins_during_its_turn_puts_the_reboot_off(worker, rebooted):
    worker.verdict = "wait"
    log = worker.folder / "log"
    with log.open("w") as output:
        turn = subprocess.Popen([HOOK, "turn"], env=worker.env, stderr=output)
    worker.cleanups.callback(turn.kill)
    wait_for("the first request", lambda: worker.asked)
    with open(worker.folder / "lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        worker.verdict = "reboot"
        wait_for("it to notice", lambda: "lock is held" in log.read_text())
        assert not rebooted.exists()
    assert turn.wait(30) == 0 and rebooted.exists()
