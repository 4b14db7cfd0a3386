"""What `swarmctl drain` asks of a person and of the controller, which is a stub here."""

import json
import os
import pty
import subprocess
import threading
from contextlib import closing

import pytest
from harness import binary
from harness.stub import StubServer

DATABASE = {"service": "db", "data": "the volume pgdata", "kept": True, "decided": False}
NAMED = "db has local data: the volume pgdata"
QUESTION = "keep, move or cancel?"


def report(node, status="drained"):
    lists = {name: [] for name in ("remaining", "kept", "warnings")}
    return {"node": f"id-{node}", "hostname": node, "status": status, "moved": 2, **lists}


class Leader:
    def __init__(self, folder):
        self.plan = 200, {"local_data": []}
        self.together = threading.Barrier(1)  # No drain ends until this many have been requested.
        self.server = StubServer(self.answer)
        (folder / "token").write_text("a-token")
        self.env = {
            "SWARMCTL_LISTEN": f"127.0.0.1:{self.server.port}",
            "SWARMCTL_REBALANCE_TOKEN_FILE": str(folder / "token"),
        }

    def answer(self, call):
        if call.method == "GET":
            return self.plan if "/plan" in call.path else (200, {})
        self.together.wait(30)
        node = call.path.split("/")[2]
        if node == "unknown":
            return 404, {"error": "no such node"}
        return 200, report(node, "timed_out" if node == "slow" else "drained")

    def asked(self, method="POST"):
        calls = self.server.calls
        return sorted(c.path for c in calls if c.method == method and c.path != "/status")

    def drain(self, *arguments):
        command = [binary(), "drain", *arguments]
        return subprocess.run(command, env=self.env, input="", capture_output=True, text=True)

    def drain_on_a_terminal(self, typed, *arguments):
        """The exit code, and what the terminal showed."""
        ours, theirs = pty.openpty()
        with open(ours, "r+b", 0) as terminal:
            terminal.write(typed.encode())
            streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
            ended = subprocess.run(
                [binary(), "drain", *arguments], env=self.env, timeout=60, **streams
            )
            os.write(theirs, b"(end)")
            shown = b""
            while not shown.endswith(b"(end)"):
                shown += terminal.read(4096)
            os.close(theirs)
        return ended.returncode, shown.decode()


@pytest.fixture
def leader(tmp_path):
    leader = Leader(tmp_path)
    with closing(leader.server):
        yield leader


def test_the_options_reach_the_plan_and_the_drain(leader):
    ended = leader.drain("w1", "--timeout", "25s", "--local-data", "keep", "--force", "--json")
    assert (ended.returncode, ended.stderr) == (0, "")
    assert json.loads(ended.stdout) == report("w1")
    assert leader.asked("GET") == ["/nodes/w1/plan?timeout=25s&local_data=keep&force=true"]
    assert leader.asked() == ["/nodes/w1/drain?timeout=25s&local_data=keep&force=true"]


@pytest.mark.parametrize("other, code", [("w1", 0), ("slow", 1), ("unknown", 1)])
def test_several_nodes_are_requested_together_and_all_must_be_drained(leader, other, code):
    leader.together = threading.Barrier(2)
    ended = leader.drain("w2", other, "--json")
    first, second = json.loads(ended.stdout)
    assert ended.returncode == code and first == report("w2")
    assert second.get("hostname", second.get("node")) == other
    assert ("error" in second) == ("unknown: no such node" in ended.stderr) == (other == "unknown")
    assert leader.asked("GET") == [f"/nodes/w2/plan?with={other}"]
    assert f"/nodes/{other}/drain?with=w2" in leader.asked()
    assert "w2: drained" in leader.drain("w2", other).stdout


def test_a_node_named_twice_is_requested_once(leader):
    assert leader.drain("w1", "w1").returncode == 0
    assert leader.asked() == ["/nodes/w1/drain"]


@pytest.mark.parametrize("flags", [[], ["--yes"], ["--force"]])
def test_without_a_terminal_it_refuses_undecided_data_and_names_the_choices(leader, flags):
    leader.plan = 200, {"local_data": [DATABASE, DATABASE | {"service": "queue", "decided": True}]}
    ended = leader.drain("w1", "--json", *flags)
    error = json.loads(ended.stdout)["error"]
    assert ended.returncode == 1 and NAMED in error and "queue" not in error
    assert "--local-data keep" in error and "--local-data move" in error
    assert not leader.asked()


def test_yes_on_a_terminal_refuses_too(leader):
    leader.plan = 200, {"local_data": [DATABASE]}
    code, shown = leader.drain_on_a_terminal("", "w1", "--yes")
    assert code == 1 and NAMED in shown and QUESTION not in shown and not leader.asked()


@pytest.mark.parametrize(
    "typed, choice",
    [("keep\n", "keep"), ("\nyes\n M\n", "move"), ("cancel\n", None), ("\x04", None)],
)
def test_on_a_terminal_it_asks(leader, typed, choice):
    leader.plan = 200, {"local_data": [DATABASE]}
    code, shown = leader.drain_on_a_terminal(typed, "w1")
    assert shown.index(NAMED) < shown.index(QUESTION)
    assert code == (0 if choice else 1)
    assert leader.asked() == ([f"/nodes/w1/drain?local_data={choice}"] if choice else [])


def test_it_does_not_ask_what_has_been_answered(leader):
    leader.plan = 200, {"local_data": [DATABASE | {"decided": True, "kept": False}]}
    code, shown = leader.drain_on_a_terminal("", "w1")
    assert code == 0 and "db will start elsewhere without" in shown and QUESTION not in shown
    assert leader.asked() == ["/nodes/w1/drain"]


@pytest.mark.parametrize("status", [404, 500])
def test_nothing_is_drained_without_a_plan(leader, status):
    leader.plan = status, {"error": "the Engine failed"}
    ended = leader.drain("w1", "w2", "--json")
    assert ended.returncode == 1 and not leader.asked()
    assert ["the Engine failed" in one["error"] for one in json.loads(ended.stdout)] == [True] * 2
