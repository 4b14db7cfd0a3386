"""A stack that a release applied is today's to go on with."""

import json

import pytest
from released import recorded, release_of
from released.recorded_stack import OPTIONS, prepare, restore


@pytest.mark.lab(workers=0)
@pytest.mark.parametrize("path", recorded("stack.json"), ids=release_of)
def test_it_has_no_differences_and_rotates_on(lab, tmp_path, path):
    recording = json.loads(path.read_text())
    restore(lab, recording)
    stack = prepare(lab, recording, tmp_path)
    tasks = stack.running("web")

    # A secret whose fingerprint cannot be read is no difference either, but gets a warning.
    assert stack.run("diff", *OPTIONS).stderr == ""
    stack.assert_settled(*OPTIONS, "--rotate-secrets")
    assert stack.running("web") == tasks

    stack.env |= {"TOKEN": "token 4", "PAGE": "page 3"}
    stack.apply(*OPTIONS)
    assert stack.names("secrets") == ["key", "token", "token.v2", "token.v3", "token.v4"]
    assert stack.names("configs") == ["page", "page.v2", "page.v3"]
    assert stack.read("web", "/run/secrets/token") == "token 4"
    assert stack.read("web", "/run/secrets/key") == "key 1"
    assert stack.read("web", "/page") == "page 3"

    stack.apply(*OPTIONS, "--prune")
    assert stack.names("secrets") == ["key", "token.v4"]
    assert stack.names("configs") == ["page.v3"]
    stack.assert_settled(*OPTIONS, "--prune")

    # The recorded hash of the login tells another login from its own.
    other = json.dumps({"auths": {"lab.invalid": {"auth": "bGFiOnR3bw=="}}})
    (tmp_path / "docker/config.json").write_text(other)
    assert "sends the registry login" in stack.run("diff", *OPTIONS, status=1).stdout


@pytest.mark.lab(workers=0)
@pytest.mark.parametrize("path", recorded("revisions.json"), ids=release_of)
def test_it_rolls_back_to_a_released_revision(lab, tmp_path, path):
    recording = json.loads(path.read_text())
    restore(lab, recording)
    stack = prepare(lab, recording, tmp_path)
    assert stack.history() == recording["history"]
    stack.assert_settled(*OPTIONS)

    # Only the revisions have these pages. The second is read beside one that today's code stored.
    stack.run("rollback")
    assert stack.read("web", "/page") == "page 1"
    stack.run("rollback", "--to=1")
    assert stack.read("web", "/page") == "page 0"
    assert stack.read("web", "/run/secrets/token") == "token 3"
    assert stack.history() == recording["history"] + ["rollback succeeded"] * 2
