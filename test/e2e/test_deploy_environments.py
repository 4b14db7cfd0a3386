"""What hack/deploy makes of an environment file, before it looks for a manager."""

import re

import pytest
from harness import ROOT
from harness.deployer import Deployer

UNREACHABLE = "no manager can be reached"


@pytest.fixture
def deployer(tmp_path):
    return Deployer(tmp_path)


def refusal(deployer, env=""):
    return deployer.run("--image-tag=v1", env=str(env), expect=1)


@pytest.mark.parametrize("name", ["staging", "production"])
def test_a_shipped_environment_is_refused_until_it_is_filled_in(deployer, tmp_path, name):
    text = (ROOT / f"envs/{name}.yaml").read_text()
    # The checkout may be an operator's, with the real values.
    values = {
        "gcp_project": ("<GCP_PROJECT>", "lab-project"),
        "image": ("<REGISTRY>/swarmctl", "registry.invalid:5000/team/swarmctl"),
        "instance_group": ("<WORKER_INSTANCE_GROUP>", "workers"),
        "snitch_url": ("<SNITCH_URL>", "https://snitch.invalid/abc"),
    }

    def run(column):
        changed = text
        for key, pair in values.items():
            changed = re.sub(f"(?m)^{key}:.*", f"{key}: {pair[column]}", changed)
        (tmp_path / "copy.yaml").write_text(changed)
        nowhere = f"--manager=unix://{tmp_path}/none.sock"
        return deployer.run("--image-tag=v1", nowhere, env=f"{tmp_path}/copy.yaml", expect=1)

    assert set(re.findall(r"(\w+) still holds the placeholder", run(0))) == set(values)
    assert UNREACHABLE in run(1)


def test_every_problem_of_a_file_is_named_at_once(deployer):
    deployer.settings |= {
        "trigers": "join",
        "image": "swarmctl:latest",
        "managers": "local",
        "tokens_from": "secret-manager",
        "phase": ["1"],
        "environment": ["A=b"],
    }
    printed = refusal(deployer)
    assert "did you mean triggers?" in printed
    named = {line.split()[0] for line in printed.splitlines()[1:]}
    assert named == {"trigers", "image", "managers", "gcp_project", "phase", "environment"}


def test_the_controller_judges_its_settings(deployer):
    deployer.settings |= {"rebalance_strategy": "fast", "environment": {"DRAIN_TIMEOUT": "45"}}
    printed = refusal(deployer)
    assert "REBALANCE_STRATEGY" in printed and "DRAIN_TIMEOUT" in printed
    assert UNREACHABLE not in printed


def test_a_mistyped_variable_gets_a_warning(deployer):
    deployer.settings |= {"environment": {"REBALANCE_DRYRUN": "true"}}
    printed = refusal(deployer)
    assert "the nearest is REBALANCE_DRY_RUN" in printed and UNREACHABLE in printed


@pytest.mark.parametrize(
    "text, problem",
    [
        (b'snitch_url: "https://snitch.invalid/private\n', "bad.yaml:2: found unexpected end"),
        (b"phase: 1\nphase: 2\n", "bad.yaml:2: 'phase' stands twice"),
        (b"", "must be a mapping"),
        (b"\xff\x00", "is not text"),
    ],
)
def test_a_malformed_file_is_explained_without_being_quoted(deployer, tmp_path, text, problem):
    (tmp_path / "bad.yaml").write_bytes(text)
    printed = refusal(deployer, tmp_path / "bad.yaml")
    assert problem in printed and "private" not in printed
