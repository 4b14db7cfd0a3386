"""Cases in which Swarm's own word would make `stack apply` report the wrong thing."""

import pytest
from harness import IMAGE, EngineError
from stacks import service


def test_an_update_that_swarm_calls_completed_fails_if_its_tasks_do_not_stay_up(stack):
    policy = {
        "update_config": {"failure_action": "continue", "monitor": "4s"},
        "restart_policy": {"delay": "500ms"},
    }
    stack.write({"web": service(deploy=policy)})
    stack.apply("--detach")
    stack.write({"web": service("printf 'bad \\033[2Jsetting\\n'; sleep 1; exit 3", policy)})
    error = stack.apply(status=1).stderr
    assert "keep failing" in error and "non-zero exit (3)" in error
    assert f"{stack.name}_web | bad \\x1b[2Jsetting" in error
    assert stack.lab.service(f"{stack.name}_web")["UpdateStatus"]["State"] == "completed"
    assert not stack.report("status", status=1)["stacks"][0]["healthy"]


def test_a_service_that_rests_between_runs_converges(stack):
    def write(*command):
        deploy = {"restart_policy": {"delay": "1h"}}
        stack.write({"tick": {"image": IMAGE, "command": command, "tty": True, "deploy": deploy}})

    for word in "one", "two":
        write("echo", word)
        assert "converged, 1/1 completed" in stack.apply().stdout
        stack.assert_settled()
    stack.run("status")
    write("sh", "-c", "echo oops; exit 1")
    assert "_tick | oops\n" in stack.apply(status=1).stderr


def test_new_options_for_a_volume_are_refused_until_it_has_a_new_name(stack):
    def write(folder, **keys):
        options = {"type": "none", "o": "bind", "device": folder}
        web = service(volumes=["data:/data"])
        stack.write({"web": web}, volumes={"data": {"driver_opts": options} | keys})

    write("/etc")
    stack.apply("--detach")
    write("/usr")
    assert "existing volumes keep their options" in stack.run("diff", status=1).stderr
    assert "new `name:`" in stack.apply(status=1).stderr
    assert stack.writes == []
    assert "existing volumes" in stack.apply("--detach", "--allow-stale-volumes").stderr
    write("/etc", name=f"{stack.name}_data2")
    assert "existing volumes" not in stack.apply().stderr
    assert "root" in stack.read("web", "/data/passwd")


TEMPLATES = [
    "{{.Node.Hostname}}-{{ .Task.Slot }}",
    '{{"{{"}} .Values }}',
    '{{index .Service.Labels "a"}}',
    "{{if .Task.Slot}}a{{else}}b{{end}}",
    "{{with .Node}}{{.ID}}{{end}}",
    "{{- .Node.ID -}} {{/* note */}}",
    '{"a": {"b": 1}}',
    "{{.Node.Name}}",
    "{{ .Values.x }}",
    "{{ name }}",
    "{{}}",
    "a {{ b",
]


def test_the_check_refuses_what_the_engine_refuses(stack):
    cases = [{"environment": {"A": text}} for text in TEMPLATES] + [
        {"hostname": "{{.Host}}"},
        {"deploy": {"placement": {"constraints": ["node.labels.a==b,c"]}}},
        {"networks": ["mesh"]},
    ]
    verdicts = set()
    for number, keys in enumerate(cases):
        web = {"image": IMAGE} | keys
        web["deploy"] = web.get("deploy", {}) | {"replicas": 0}
        stack.write({"web": web}, networks={"mesh": {"external": True, "name": "ingress"}})
        spec = stack.report("render")["services"][0] | {"Name": f"{stack.name}_{number}"}
        if "networks" not in keys:
            del spec["TaskTemplate"]["Networks"]
        try:
            stack.lab.api.post("/services/create", spec)
            status = 1
        except EngineError:
            status = 2
        stack.run("diff", "--resolve-image=never", status=status)
        verdicts.add(status)
    assert verdicts == {1, 2}


@pytest.mark.parametrize(
    "keys, cause",
    [
        ({"volumes": [{"type": "image", "source": IMAGE, "target": "/i"}]}, "type image"),
        ({"dns": "dns.example"}, "dns takes IP addresses"),
    ],
)
def test_what_a_newer_engine_would_refuse_stops_the_first_write(stack, keys, cause):
    stack.write({"a": service(), "z": service(**keys)})
    assert cause in stack.apply(status=1).stderr
    assert not any(request.method != "GET" for request in stack.proxy.requests)
