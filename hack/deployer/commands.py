"""Running other programs, and telling the operator."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Failure(Exception):
    """Ends the deployment with a message, which must hold no token or check-in URL."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def output(
    command: Sequence[str | Path],
    env: Mapping[str, str] | None = None,
    timeout: float = 60,
    warn: bool = False,
) -> str:
    """What a command prints. If it fails, only its standard error is passed on.

    With `warn`, that is also shown when it succeeds.
    """
    name = Path(command[0]).name
    try:
        result = subprocess.run(
            command,
            env=env,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
    except OSError as error:
        raise Failure(f"cannot run {name}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"{name} did not answer in {timeout:g} s") from None
    if result.returncode != 0:
        raise Failure(result.stderr.strip() or f"{name} exited with {result.returncode}")
    if warn:
        sys.stderr.write(result.stderr)
    return result.stdout.strip()
