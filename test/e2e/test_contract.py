"""The suite that holds the simulated Swarm to its word, run against a real one."""

import os
import subprocess

import pytest
from harness import TREE


@pytest.mark.lab(managers=1, workers=2)
@pytest.mark.smoke
def test_the_real_swarm_behaves_as_the_simulated_one(lab):
    result = subprocess.run(
        [TREE / "test/contract/contract_test"],
        env=os.environ | {"SWARMCTL_CONTRACT_HOST": f"unix://{lab['m1'].socket}"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == 0, result.stdout + result.stderr
