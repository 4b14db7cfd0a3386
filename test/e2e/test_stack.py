"""`swarmctl stack` on a real Swarm, beside the real Docker CLI."""

import base64
import hashlib
import json

import pytest
from harness import IMAGE, stays, wait_for
from stacks import Stack, service, with_data

KINDS = ("services", "networks", "configs", "secrets", "tasks")


def test_adopting_a_stack_of_dockers_restarts_nothing(stack):
    full = service(
        environment={"B": "2", "A": "", "N": 1},
        labels=["empty="],
        hostname="{{.Node.Hostname}}",
        user="0",
        working_dir="/",
        dns=[],
        extra_hosts={"b": "192.0.2.9", "a": "192.0.2.8"},
        cap_add=["net_admin"],
        cap_drop=["CAP_MKNOD"],
        sysctls={"net.ipv4.ip_forward": 0},
        ulimits={"nofile": {"soft": 512, "hard": 1024}},
        stop_grace_period="0s",
        healthcheck={"disable": True},
        logging={"driver": "json-file", "options": {"max-file": "1"}},
        ports=[{"target": 80, "published": 8180, "mode": "host"}, {"target": 81, "mode": "host"}],
        networks={"back": {"aliases": ["db"]}, "default": None},
        volumes=[
            "data:/data:nocopy",
            {"type": "bind", "source": "/etc", "target": "/e", "bind": {}, "consistency": "cached"},
            {"type": "tmpfs", "target": "/t", "tmpfs": {"size": 4096}},
            "/anonymous",
        ],
        configs=["c"],
        secrets=[{"source": "s", "target": "t", "uid": "1", "mode": 0o400}],
        deploy={
            "labels": {"team": "a"},
            "endpoint_mode": "dnsrr",
            "resources": {"limits": {"memory": "0.25GB"}, "reservations": {"cpus": "0.01"}},
            "restart_policy": {"condition": "on-failure", "delay": "0s"},
            "rollback_config": {"max_failure_ratio": 0.1},
            "placement": {
                "constraints": ["node.role == worker"],
                "preferences": [{"spread": "node.labels.zone"}],
                "max_replicas_per_node": 1,
            },
        },
    )
    services = {
        "full": full,
        "bare": {"image": IMAGE.removesuffix(":latest"), "stop_signal": "SIGKILL"},
        "agent": service(deploy={"mode": "global"}, networks=["outside"], restart="on-failure"),
    }
    sections = with_data(stack) | {
        "volumes": {"data": {"labels": {"keep": "yes"}}},
        "networks": {
            "back": {"internal": True, "ipam": {"config": [{"subnet": "10.77.0.0/24"}]}},
            "outside": {"external": True, "name": "host"},
        },
    }
    stack.write(services, **sections)
    stack.docker("stack", "deploy", "-c", stack.file, stack.name)
    wait_for("Docker's tasks", lambda: [len(stack.running(key)) for key in services] == [1, 1, 2])
    tasks = {task["ID"] for task in stack.objects("tasks")}

    assert "another tool" in stack.apply().stderr
    assert stack.writes == []
    stack.run("diff")

    # A write must restart nothing either.
    for each in services.values():
        each.setdefault("deploy", {})["labels"] = {"team": "b"}
    stack.write(services, **sections)
    stack.apply()
    assert stack.writes[0] == "POST /configs/create", "the record of where its data is"
    # The one with data is pinned meanwhile if an older Engine may have written it.
    assert set(stack.writes[1:]) == {
        f"POST /services/{each['ID']}/update" for each in stack.objects("services")
    }
    assert {task["ID"] for task in stack.objects("tasks")} == tasks


def test_dockers_commands_work_on_our_stacks(stack):
    stack.write({"web": service(deploy={"replicas": 2}, configs=["c"])}, **with_data(stack))
    output = stack.run("deploy", "--detach=false").stdout
    assert f"{stack.name}_web: converged, 2/2 running" in output
    assert stack.writes == [
        f"POST /{k}/create" for k in ("networks", "secrets", "configs", "services")
    ]
    tasks = stack.running("web")
    assert len(tasks) == 2
    stack.assert_settled()

    assert [stack.name, "1"] in (row.split()[:2] for row in stack.docker("stack", "ls").split("\n"))
    assert set(stack.docker("stack", "ps", "-q", "--no-trunc", stack.name).split()) == tasks
    stack.docker("stack", "deploy", "-c", stack.file, stack.name)
    stays("the same tasks", lambda: {task["ID"] for task in stack.objects("tasks")} == tasks, 1)
    stack.docker("stack", "rm", stack.name)
    wait_for("the stack to go", lambda: not any(stack.objects(kind) for kind in KINDS))


@pytest.mark.smoke
def test_an_edited_config_or_secret_is_rotated_and_only_its_users_roll(stack):
    services = {"web": service(configs=["c"], secrets=["s"]), "other": service()}
    stack.write(services, **with_data(stack))
    stack.apply()
    other = stack.running("other")

    stack.write(services, **with_data(stack, "two", "second-password"))
    difference = stack.run("diff", status=1).stdout
    assert f"create secret {stack.name}_s.v2" in difference and "password" not in difference
    assert stack.writes == []
    stack.apply()
    assert len(stack.writes) == 3
    assert stack.read("web", "/c") == "two"
    assert stack.read("web", "/run/secrets/s") == "second-password"
    assert stack.running("other") == other
    assert stack.names("secrets") == ["s", "s.v2"]
    stack.assert_settled()

    stored = json.dumps([stack.objects("secrets"), stack.objects("services")])
    data = b"second-password"
    for cheap in data.decode(), base64.b64encode(data).decode(), hashlib.sha256(data).hexdigest():
        assert cheap[:12] not in stored

    stack.apply("--prune")
    assert (stack.names("configs"), stack.names("secrets")) == (["c.v2"], ["s.v2"])
    stack.assert_settled("--prune")


def test_a_secret_of_another_tool_is_adopted_until_it_is_rotated(stack):
    stack.docker("secret", "create", f"{stack.name}_s", "-", input="theirs")
    stack.env["TOKEN"] = "ours"
    stack.write({"web": service(secrets=["s"])}, secrets={"s": {"environment": "TOKEN"}})
    assert "--rotate-secrets" in stack.apply().stderr
    assert stack.read("web", "/run/secrets/s") == "theirs"
    stack.apply("--rotate-secrets")
    assert stack.read("web", "/run/secrets/s") == "ours"
    stack.assert_settled("--rotate-secrets")


@pytest.mark.parametrize("action, outcome", [("rollback", "rolled back"), ("pause", "paused")])
def test_a_failed_update_exits_1_with_the_tasks_error_and_is_then_forgotten(stack, action, outcome):
    # The monitor period is long so that a slow machine still sees the failure within it.
    policy = {
        "update_config": {"failure_action": action, "monitor": "2m"},
        "rollback_config": {"monitor": "1s"},
        "restart_policy": {"delay": "1s"},
    }
    good = service(deploy=policy)
    stack.write({"web": good, "spare": service()})
    stack.apply("--detach")
    wait_for("the first task", lambda: stack.running("web"))

    stack.write({"web": service("exit 42", deploy=policy)})
    error = stack.apply("--prune", status=1).stderr
    assert outcome in error and "non-zero exit (42)" in error
    assert stack.names("services") == ["spare", "web"], "a failed apply prunes nothing"

    stack.write({"web": good if action == "rollback" else service()})
    stack.apply()
    assert len(stack.writes) == (0 if action == "rollback" else 1)


def test_a_timeout_says_what_the_task_is_waiting_for(stack):
    stack.write({"web": service(deploy={"placement": {"constraints": ["node.labels.no == such"]}})})
    stack.apply("--detach")
    wait_for("the scheduler", lambda: [t for t in stack.objects("tasks") if "Err" in t["Status"]])
    error = stack.apply("--timeout", "1s", status=1).stderr
    assert "timed out" in error and "no suitable node" in error


@pytest.mark.parametrize("mode", ["replicated", pytest.param("global", marks=pytest.mark.full)])
@pytest.mark.lab(workers=1)
def test_an_update_that_its_own_task_blocks_fails_with_a_way_out_that_works(lab, tmp_path, mode):
    # In a lab of its own: another stack's network would change the node as it went, and on any
    # change to a node Swarm stops a global service's old task there.
    stack = Stack(lab, "blocked", tmp_path)
    lab.cleanups.callback(stack.proxy.close)

    def write(release, order):
        deploy = {
            "mode": mode,
            "placement": {"constraints": ["node.role == worker"]},
            "update_config": {"order": order, "monitor": "1s"},
        }
        port = {"target": 80, "published": 8100, "mode": "host"}
        stack.write({"web": service(f"echo {release} >/tmp/release", deploy, ports=[port])})

    write("one", "start-first")
    stack.apply()
    write("two", "start-first")
    error = stack.apply("--timeout", "90s", status=1).stderr
    (stuck,) = [task for task in stack.objects("tasks") if task["Status"]["State"] == "pending"]
    assert f"its update is stuck: task {stuck['ID']}" in error
    stack.docker(*error.split("`")[1].split()[1:], "--detach")
    write("two", "stop-first")
    stack.assert_settled()
    assert stack.read("web", "/tmp/release") == "two"


def test_completion_is_success_and_a_failed_one_shot_is_not(stack):
    once = {"restart_policy": {"condition": "none"}}
    job = {"image": IMAGE, "command": "true", "deploy": {"mode": "replicated-job", "replicas": 2}}
    everywhere = job | {"deploy": {"mode": "global-job"}}
    stack.write({"once": service("exit 0", deploy=once), "job": job, "everywhere": everywhere})
    output = stack.apply().stdout
    assert "_job: converged, 2/2 completed" in output
    assert "_everywhere: converged, 2/2 completed" in output
    wait_for("the one-shot to end", lambda: not stack.running("once"))
    stack.assert_settled()

    stack.write({"once": service("true; exit 0", deploy=once)})
    stack.apply()
    assert len(stack.writes) == 1
    stack.write({"once": service(deploy=once, init=False, entrypoint="/no/such/program")})
    assert "/no/such/program" in stack.apply(status=1).stderr


def test_a_changed_network_or_mode_needs_recreate(stack):
    services = {"web": service(networks=["back"]), "other": service()}
    stack.write(services, networks={"back": {}})
    stack.apply()
    other = stack.running("other")

    stack.write(services | {"new": service()}, networks={"back": {"attachable": True}})
    assert "Attachable: (unset) -> true" in stack.run("diff", status=1).stdout
    assert "--recreate" in stack.apply(status=1).stderr
    assert stack.writes == []
    stack.apply("--recreate")
    assert stack.lab.api.get(f"/networks/{stack.name}_back")["Attachable"]
    assert stack.running("web") and stack.running("other") == other

    services["other"] = service(deploy={"mode": "global"})
    stack.write(services, networks={"back": {"attachable": True}})
    assert "--recreate" in stack.apply(status=1).stderr
    assert stack.writes == []
    stack.apply("--recreate")
    assert len(stack.running("other")) == 2


def test_rm_waits_so_that_a_deploy_can_follow_at_once(stack):
    slow_to_stop = service(init=False, stop_grace_period="2s", deploy={"replicas": 2})
    stack.write({"web": slow_to_stop}, **with_data(stack))
    stack.apply()
    stack.run("rm")
    assert {kind: stack.objects(kind) for kind in KINDS} == {kind: [] for kind in KINDS}
    stack.apply()
    assert [task["Status"]["State"] for task in stack.objects("tasks")] == ["running"] * 2


def test_prune_removes_all_but_volumes_and_reports_every_error(stack):
    on_manager = {"placement": {"constraints": ["node.role == manager"]}}
    old = service(deploy=on_manager, networks=["old"], volumes=["data:/data"], configs=["c"])
    data = with_data(stack)
    data["configs"] |= {"lent1": {"file": "config"}, "lent2": {"file": "config"}}
    stack.write({"old": old}, networks={"old": {}}, volumes={"data": {}}, **data)
    stack.apply()
    lent = [f"--config={stack.name}_lent{n}" for n in (1, 2)]
    stack.docker("service", "create", "-d", "--replicas=0", "--name=borrower", *lent, IMAGE)

    stack.write({"web": service()})
    error = stack.apply("--prune", status=1).stderr
    assert "lent1" in error and "lent2" in error
    assert stack.writes[:2] == ["POST /networks/create", "POST /services/create"]
    assert [stack.names(kind) for kind in KINDS[:4]] == [
        ["web"],
        ["default"],
        ["lent1", "lent2"],
        [],
    ]
    assert f"{stack.name}_data" in stack.docker("volume", "ls", "-q").split()


def test_diff_shows_drift_and_keep_replicas_keeps_a_manual_scale(stack):
    stack.write({"web": service(environment={"PASSWORD": "old-value"})})
    stack.apply("--detach")
    stack.edit("web", lambda spec: spec["TaskTemplate"].update(ForceUpdate=1))
    stack.run("diff")
    stack.scale("web", 2)
    stack.run("diff", "--keep-replicas")

    stack.write({"web": service(environment={"PASSWORD": "new-value"})})
    assert json.loads(stack.run("diff", "--json", status=1).stdout)["changes"][0]["fields"] == [
        {"path": "Mode.Replicated.Replicas", "live": "2", "wanted": "1"},
        {
            "path": "TaskTemplate.ContainerSpec.Env[PASSWORD]",
            "live": "(hidden)",
            "wanted": "(hidden)",
        },
    ]
    stack.apply("--keep-replicas")
    assert len(stack.running("web")) == 2
    stack.apply()
    assert len(stack.running("web")) == 1


def test_nothing_is_written_until_everything_is_checked(stack):
    labels = ["-l", "swarmctl.protected=true", "-l", "com.docker.stack.namespace=swarmctl"]
    stack.docker("secret", "create", *labels, "swarmctl_token", "-", input="token")
    bad = service(secrets=["token", "absent"], networks=["absent"], ports=["8280:80", "8280:81"])
    stack.write(
        {"good": service(), "bad": bad},
        networks={"absent": {"external": True}},
        secrets={
            "token": {"external": True, "name": "swarmctl_token"},
            "absent": {"external": True},
        },
    )
    error = stack.apply("--prune", status=1).stderr
    for part in "is protected", 'network "absent"', 'secret "absent"', "published twice":
        assert part in error
    assert stack.writes == []
    stack.run("diff", status=2)

    (stack.folder / "policy.yml").write_text("host_paths: [/srv]\n")
    stack.write({"web": service(volumes=["/srv/../etc:/e"])})
    assert "policy" in stack.apply("--policy", str(stack.folder / "policy.yml"), status=1).stderr
    assert stack.writes == []


def test_a_renamed_service_takes_over_its_port(stack):
    idle = service(ports=["8380:80"], deploy={"replicas": 0})
    stack.write({"old": idle})
    stack.apply("--detach")
    stack.write({"new": idle})
    assert "--prune" in stack.apply(status=1).stderr
    assert stack.writes == []
    stack.apply("--prune", "--detach")
    assert stack.names("services") == ["new"]

    stack.write({"a": idle, "new": service(deploy={"replicas": 0})})
    stack.apply("--detach")
    assert stack.spec("a")["EndpointSpec"]["Ports"][0]["PublishedPort"] == 8380


def test_the_current_context_and_ssh_reach_the_engine(stack):
    # This ssh runs the remote command here: `docker --host SOCKET system dial-stdio`.
    ssh = stack.folder / "ssh"
    ssh.write_text(
        '#!/bin/sh\necho "$@" >"$0.log"\nwhile [ "$1" != docker ]; do shift; done\nexec "$@"\n'
    )
    ssh.chmod(0o755)
    stack.env["PATH"] = f"{stack.folder}:{stack.env['PATH']}"
    stack.write({"web": service(deploy={"replicas": 0})})
    stack.env["DOCKER_HOST"] = f"ssh://deploy@manager.invalid:2222{stack.proxy.path}"
    stack.apply("--detach")
    assert stack.names("services") == ["web"]
    assert "-l deploy -p 2222 -- manager.invalid docker" in (stack.folder / "ssh.log").read_text()

    stack.docker("context", "create", "lab", "--docker", f"host=unix://{stack.proxy.path}")
    (stack.folder / "docker/config.json").write_text('{"currentContext": "lab"}')
    del stack.env["DOCKER_HOST"]
    stack.run("rm")
    assert stack.names("services") == [] and stack.writes
