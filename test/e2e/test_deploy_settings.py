"""The controller's settings on their way through hack/deploy and compose.yml."""

import json
import re
import subprocess
import sys

import pytest
from harness import ROOT, binary
from harness.deployer import Deployer

sys.path.append(str(ROOT / "hack"))
from deployer.environment import load
from deployer.variables import LOCAL, choose, passed_on

# These say how the operator's own Docker client finds an Engine.
OF_THE_CLIENT = {"DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "HOME"}
SHUTDOWN_TIMEOUT = "SWARMCTL_SERVER_SHUTDOWN_TIMEOUT"


def rendered(folder, exported):
    """The container that compose.yml describes."""
    (folder / "token").write_text("a token")
    env = {"IMAGE": "some.invalid/image:1", "DOCKER_GID": "1"}
    env |= dict.fromkeys(["DRAIN_TOKEN_PATH", "REBALANCE_TOKEN_PATH"], f"{folder}/token")
    command = [binary(), "stack", "render", "-c", ROOT / "compose.yml", "swarmctl"]
    (service,) = json.loads(subprocess.check_output(command, env=env | exported))["services"]
    return service["TaskTemplate"]["ContainerSpec"]


def chosen(folder, exported, **keys):
    (folder / "env.yaml").write_text(json.dumps(Deployer(folder).settings | keys))
    return choose(load(f"{folder}/env.yaml", []), exported, passed_on())


def test_every_variable_that_the_controller_reads_is_passed_on(tmp_path):
    source = "".join(path.read_text() for path in ROOT.glob("operations/config/config.cpp"))
    read = set(re.findall(r'"([A-Z][A-Z_]+)"', source)) - {"DRAIN_", "REBALANCE_", "SWARMCTL_"}
    names = sorted(read - OF_THE_CLIENT - set(LOCAL))
    assert "REBALANCE_DRY_RUN" in names
    settings = {name: f"{number}s" for number, name in enumerate(names, 1)}
    wanted = {f"{name}={value}" for name, value in settings.items()}

    assert wanted - set(rendered(tmp_path, settings)["Env"]) == set(), "add them to compose.yml"
    for variables in chosen(tmp_path, settings), chosen(tmp_path, {}, environment=settings):
        assert wanted <= set(rendered(tmp_path, variables.listed)["Env"])


@pytest.mark.parametrize("timeout, seconds", [("", 75), ("0", 15), ("90s", 105), ("1h5m", 3915)])
def test_the_grace_period_follows_the_shutdown_timeout(tmp_path, timeout, seconds):
    variables = chosen(tmp_path, {}, environment={SHUTDOWN_TIMEOUT: f" {timeout} "})
    container = rendered(tmp_path, variables.listed)
    assert container["StopGracePeriod"] == seconds * 10**9
    assert f"{SHUTDOWN_TIMEOUT}={timeout or '60s'}" in container["Env"]


def test_the_settings_for_local_data_are_checked_and_passed_on(tmp_path):
    settings = {"SWARMCTL_LOCAL_DATA": "keep", "SWARMCTL_SHARED_PATHS": "/mnt/gluster,media"}
    container = rendered(tmp_path, chosen(tmp_path, {}, environment=settings).listed)
    assert {f"{name}={value}" for name, value in settings.items()} <= set(container["Env"])

    deployer = Deployer(tmp_path)
    deployer.settings["environment"] = {"SWARMCTL_LOCAL_DATA": "stay", "SWARMCTL_SHARED_PATHS": "/"}
    printed = deployer.run("--image-tag=v1", expect=1)
    assert "not keep, copy or move" in printed and "every bind mount" in printed


def test_what_is_exported_overrides_the_file_but_for_googles_own_variable(tmp_path):
    exported = {"REBALANCE_TRIGGERS": "none", "GOOGLE_CLOUD_PROJECT": "other", "DRAIN_STRATEGY": ""}
    keys = {"triggers": "join", "gcp_project": "ours", "drain_strategy": "swarm"}
    variables = chosen(tmp_path, exported, **keys)
    assert [variables.listed[name] for name in exported] == ["none", "ours", "swarm"]
    assert variables.notes == ["REBALANCE_TRIGGERS is exported, and overrides the file"]


def test_what_is_exported_is_checked_and_never_dropped_silently(tmp_path):
    exported = {
        "DRAIN_TIMEOUT": "45",
        "REBALANCE_DRYRUN": "true",
        "SWARMCTL_LISTEN": ":1",
        "SWARMCTL_SNITCH_URL": "https://snitch.invalid/private",
    }
    printed = Deployer(tmp_path).run("--image-tag=v1", expect=1, **exported)
    assert "bad configuration: DRAIN_TIMEOUT" in printed
    assert "the nearest is REBALANCE_DRY_RUN" in printed
    assert "SWARMCTL_LISTEN is exported, but" in printed
    assert "private" not in printed and "SWARMCTL_BIN" not in printed
