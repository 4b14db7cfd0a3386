"""The live page, in headless Chromium."""

import json
import re
import socketserver
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from harness import NO_SOAK, ROOT, Proxy, binary, service_spec, wait_for
from harness.page import UiServer, open_page

sys.path.append(str(ROOT / "test/bench"))
import big_cluster

MARKUP = "<img src=x onerror=alert(1)>&amp;"  # The host name of w2.
PASSWORD = "an-environment-value"


def gated_service(gate):
    """A task turns healthy only while the file `gate`/open exists, which holds a move open."""
    script = "until [ -e /gate/open ]; do sleep 0.5; done"
    spec = service_spec("web", 2, ready_after=1, script=script, labels=NO_SOAK)
    container = spec["TaskTemplate"]["ContainerSpec"]
    container["Env"].append(f"PASSWORD={PASSWORD}")
    container["Healthcheck"]["Retries"] = 600
    container["Mounts"] = [
        {"Type": "bind", "Source": str(gate), "Target": "/gate", "ReadOnly": True}
    ]
    return spec


def join_as(lab, node, hostname):
    lab.start(node)
    rename = "import socket, sys; socket.sethostname(sys.argv[1])"
    lab.hack("enter", node, sys.executable, "-c", rename, hostname)
    lab.hack("join", node)
    wait_for("the new node", lambda: hostname in lab.ready())


# Keeps the text of each answer that the page gets from now on.
RECORD_ANSWERS = """
    window.answers = [];
    const fetchFirst = window.fetch;
    window.fetch = async (...request) => {
        const answer = await fetchFirst(...request);
        window.answers.push(await answer.clone().text());
        return answer;
    };
"""


@pytest.mark.lab(managers=1, workers=1)
def test_the_page_shows_a_pass_and_a_drain_as_they_happen(lab, control):
    gate = lab.dir / "gate" / "open"
    gate.parent.mkdir()
    gate.touch()
    mistyped = service_spec("mistyped", 0, labels={"swarmctl.rebalanse": "false"})
    lab.deploy(gated_service(gate.parent), mistyped)
    join_as(lab, "w2", MARKUP)
    controller = control(DRAIN_TIMEOUT="10m", REBALANCE_MOVE_TIMEOUT="10m")
    proxy = Proxy(lab.dir / "ui.sock", lab["m1"].socket)

    with closing(proxy), UiServer(f"unix://{proxy.path}") as ui, open_page(ui.url) as page:
        page.driver.execute_script(RECORD_ANSWERS)
        page.await_text("#summary", "idle", "Leader m1", " ago", " node", " service", " pass")
        page.await_text(".card", "w1", "2 tasks", "web")
        page.await_text(".balance li", "w1", "2 → 1")
        page.await_text(".balance li", MARKUP, "0 → 1")
        page.await_text("#findings li", "mistyped", "swarmctl.rebalanse")

        gate.unlink()
        controller.begin_rebalance()
        page.await_text("#summary", "rebalancing")
        page.await_text("#activity .move", "web", f"w1 → {MARKUP}", "starting the new task")
        page.await_text(".card", MARKUP, "moving in", "web starting")
        gate.touch()
        page.await_text("#activity .ended", "last pass", "1 moved")
        page.await_text("#timeline li", f"moved web from w1 to {MARKUP}")
        page.await_text("#plan", "a pass would move nothing")

        gate.unlink()
        drain = controller.begin_drain(lab["w1"])
        page.await_text("#activity .drain", "w1", "1 task left")
        page.await_text(".card", "w1", "draining", "web")
        page.await_text(".card", MARKUP, "web starting")
        gate.touch()
        assert drain.result().json["status"] == "drained"
        page.await_text("#activity .ended", "last drain", "w1", "drained, 1 moved")
        page.await_text(".card", "w1", "drained", "0 tasks")
        page.await_text(".card", MARKUP, "2 tasks")
        page.await_text("#timeline li", "drained w1")

        assert controller.stop() == 0
        page.await_text("#banner", "No controller is at work", "m1 has stopped")

        assert page.console() == []
        assert page.texts("main img") == []
        answers = "".join(page.driver.execute_script("return answers")) + ui.get("state").text
        assert "web" in answers and PASSWORD not in answers
        assert {request.method for request in proxy.requests} == {"GET"}


class BigEngine(big_cluster.Handler):
    """A Swarm with no controller, whose manager can be made to fail or to hang."""

    def do_GET(self):
        self.server.asked.set()
        self.server.awake.wait()
        if self.server.failure:
            self.reply({"message": self.server.failure}, 503)
        elif "/configs/" in self.path:
            self.reply({"message": "config not found"}, 404)
        elif re.search(r"/(configs|networks)\b", self.path):
            self.reply([])
        else:
            super().do_GET()


@pytest.fixture
def engine(tmp_path):
    """300 nodes, with only 600 tasks because a sanitized build is slow to read them."""
    services = [big_cluster.service(number, 10, False) for number in range(60)]
    tasks = [big_cluster.task(n, services[n // 10], n % 10 + 1, 1 + n % 280) for n in range(600)]
    nodes = [big_cluster.node(number) for number in range(300)]
    nodes[8]["Description"]["Hostname"] = "node-00007b"
    nodes[290]["Status"]["State"] = "down"
    for name, items in {"nodes": nodes, "services": services, "tasks": tasks}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(items))
    with socketserver.ThreadingUnixStreamServer(str(tmp_path / "sock"), BigEngine) as server:
        server.host = f"unix://{tmp_path}/sock"
        server.daemon_threads = True
        server.failure = ""
        server.asked, server.awake = threading.Event(), threading.Event()
        server.awake.set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.awake.set()
        server.shutdown()


def test_the_page_shows_300_nodes_and_says_what_it_has_lost(engine):
    with UiServer(engine.host) as ui, open_page(ui.url) as page:
        page.await_text("#banner", "No controller has published")
        page.await_text("#nodes .heading", "300 nodes, 600 tasks", "1 down")
        assert len(page.texts(".tile")) == 300
        assert page.texts(".tile.bad") == ["node-00290 0"]
        page.await_text("#plan", "a pass would make")

        page.driver.find_element("css selector", ".tile[value=node-00007]").click()
        page.await_text("#nodes", "1 of 300 nodes")
        page.await_text(".card", "node-00007", "3 tasks", "stack-0_app-0")

        engine.failure = "the swarm does not have a leader"
        page.await_text("#banner", "Lost the cluster", engine.failure)
        page.await_text(".stale .card", "node-00007")
        engine.failure = ""
        page.await_text("#banner", "No controller has published")
        assert page.texts(".stale") == []

        engine.awake.clear()
        page.await_text("#banner", "Lost the cluster", "has not answered for")
        assert page.console() == []

        ui.stop()
        page.await_text("#banner", "Lost swarmctl ui")


def test_only_a_request_with_the_token_and_the_host_name_reads_the_cluster(engine):
    with UiServer(engine.host) as ui, UiServer(engine.host) as other:
        form = r"http://(127\.0\.0\.1:\d+)/([0-9a-f]{32})/"
        address, token = re.fullmatch(form, ui.url).groups()
        assert token != re.fullmatch(form, other.url)[2]
        assert ui.get("").status == 200
        assert ui.get("state", Host="example.invalid").status == 403
        other.url = f"http://{address}/{re.fullmatch(form, other.url)[2]}/"
        assert other.get("state").status == 403
        assert not engine.asked.is_set()
        assert ui.get("state").status == 200
        wait_for("a read", engine.asked.is_set)

        for listen, status, error in [(address, 1, "cannot listen"), ("80", 2, "is not :PORT")]:
            command = [binary(), "ui", "-H", engine.host, "--listen", listen]
            refused = subprocess.run(command, env={}, capture_output=True, text=True, timeout=60)
            assert (refused.returncode, refused.stdout) == (status, "")
            assert error in refused.stderr
