"""Revisions on a real Swarm: --atomic, rollback, history and status."""

import base64
import json
import zlib

import pytest
from harness import IMAGE, wait_for
from stacks import Stack, job, service, with_data

SECOND_IMAGE = IMAGE.replace(":latest", ":second")


def unpacked(data):
    header, _, stream = (stored := base64.b64decode(data)).partition(b"\n")
    return (zlib.decompress(stream) if header == b'{"v":2}' else stored).decode()


def release(stack, number, last="", **more):
    watch = {"update_config": {"monitor": "20s" if last else "1s"}}
    services = {
        "a": service(f"echo {number} >/tmp/v", configs=["c"]),
        "b": service(f"echo {number} >/tmp/v", secrets=["s"]),
        "c": service(last, watch),
    }
    stack.write(services | more, **with_data(stack, f"page {number}", f"password {number}"))


@pytest.mark.smoke
def test_atomic_puts_every_spec_back_and_exits_1(stack):
    release(stack, 1)
    stack.apply()
    before = stack.specs()
    release(stack, 2, "echo broken; exit 9", added=service())
    report = stack.report("apply", "--atomic", "--prune", status=1)
    assert report["undone"] and f"{stack.name}_c | broken" in report["errors"]
    assert stack.specs() == before
    assert [stack.read("a", "/c"), stack.read("b", "/run/secrets/s")] == ["page 1", "password 1"]
    assert stack.history() == ["apply succeeded", "apply undone"]
    assert stack.report("status")["stacks"][0]["revision"] == 1
    assert "--to" in stack.run("rollback", status=1).stderr


@pytest.mark.full
def test_atomic_goes_back_to_exactly_the_specs_that_docker_wrote(stack):
    release(stack, 1)
    stack.docker("stack", "deploy", "-c", stack.file, stack.name)
    wait_for("Docker's tasks", lambda: all(stack.running(key) for key in "abc"))
    before = stack.specs()
    assert "no revision yet" in stack.run("status").stdout
    release(stack, 2, "exit 9")
    stack.apply("--atomic", status=1)
    assert stack.specs() == before
    assert stack.history()[1:] == ["apply undone"]


@pytest.mark.lab(managers=2, workers=0)
def test_rollback_from_another_host_restores_image_config_and_secret(lab, tmp_path):
    stack = Stack(lab, "shop", tmp_path)
    lab.cleanups.callback(stack.proxy.close)
    for name in lab.hosts:
        lab[name].docker("tag", IMAGE, SECOND_IMAGE)
    release(stack, 1)
    stack.apply()
    before = stack.specs()
    release(stack, 2, a=service(image=SECOND_IMAGE, configs=["c"]), added=service())
    stack.apply()

    (tmp_path / "empty").mkdir()
    elsewhere = Stack(lab, "shop", tmp_path / "empty", through="m2")
    lab.cleanups.callback(elsewhere.proxy.close)
    assert elsewhere.report("rollback")["restores"] == 1
    assert stack.specs() == before
    assert [stack.read("a", "/c"), stack.read("b", "/run/secrets/s")] == ["page 1", "password 1"]
    assert elsewhere.history() == ["apply succeeded", "apply succeeded", "rollback succeeded"]
    elsewhere.run("status")

    stored = [config["Spec"] for config in lab.api.get("/configs")]
    text = json.dumps(stored) + "".join(unpacked(one["Data"]) for one in stored)
    assert "page 1" in text and "echo 1" in text
    assert "password" not in text and base64.b64encode(b"password").decode()[:8] not in text


def test_prune_says_which_revisions_it_costs_and_rm_forgets_them_all(stack):
    def write(config, secret):
        stack.write(
            {"web": service(configs=["c"], secrets=["s"])}, **with_data(stack, config, secret)
        )

    write("one", "first")
    stack.apply("--detach")
    write("two", "first")
    assert "cannot be restored" not in stack.apply("--prune", "--detach").stderr
    stack.run("rollback")
    assert stack.read("web", "/c") == "one", "the revision holds a pruned config's data"

    write("one", "second")
    lost = f"revision 3 cannot be restored: the secret {stack.name}_s is gone"
    assert lost in stack.run("diff", "--prune", status=1).stderr
    assert lost in stack.apply("--prune", "--detach").stderr
    restorable = [one["restorable"] for one in stack.report("history")["revisions"]]
    assert restorable == [False, False, False, True]
    assert lost in stack.run("rollback", "--to", "3", status=1).stderr and stack.writes == []

    stack.run("rm")
    assert "no stack" in stack.run("history", status=1).stderr


@pytest.mark.full
def test_going_back_can_skip_a_job_that_rejects_the_new_schema(stack, tmp_path):
    def write(number, script=""):
        schema = f"[ $$(cat /s/schema) -le {number} ] && echo {number} >/s/schema"
        migrated = {"migrate": {"condition": "service_completed_successfully"}}
        api = service(script, {"update_config": {"monitor": "3s"}}, depends_on=migrated)
        stack.write({"migrate": job(schema, volumes=[f"{tmp_path}:/s"]), "api": api})

    (tmp_path / "schema").write_text("0")
    write(1)
    stack.apply()
    api = stack.spec("api")
    write(2, "exit 9")
    stack.apply(status=1)
    assert "rollback --skip-jobs --to 1" in stack.run("rollback", status=1).stderr
    assert "does not go back" in stack.run("rollback", "--skip-jobs").stderr
    assert stack.spec("api") == api and stack.running("api")

    write(3, "exit 9")
    assert "but the jobs is back" in stack.apply("--atomic", "--skip-jobs", status=1).stderr
    assert stack.spec("api") == api and (tmp_path / "schema").read_text() == "3\n"


def test_status_exits_1_on_drift_or_ill_health(stack):
    stack.write({"web": service(environment={"MODE": "calm"}), "spare": service()})
    stack.apply()
    stack.edit("web", lambda spec: spec["Labels"].update(team="other"))
    (status,) = stack.report("status", status=1)["stacks"]
    assert status["healthy"] and status["drift"][0]["fields"][0]["path"] == "Labels[team]"
    stack.run("rollback", "--to", "1")
    stack.run("status")

    stack.docker("service", "rm", f"{stack.name}_spare")
    stack.edit("web", lambda spec: spec["TaskTemplate"]["ContainerSpec"].update(Env=["MODE=wild"]))
    shown = stack.run("status", status=1).stdout
    assert f"missing: {stack.name}_spare" in shown and "wild" not in shown
    assert (
        'is "wild"; the revision has "calm"' in stack.run("status", "--show-env", status=1).stdout
    )
    assert '"wild" -> "calm"' in stack.run("diff", "--show-env", status=1).stdout

    nowhere = {"placement": {"constraints": ["node.labels.no==such"]}}
    stack.write({"web": service(deploy=nowhere)})
    stack.apply("--detach")
    (status,) = stack.report("status", status=1)["stacks"]
    assert not status["healthy"] and status["drift"] == []
