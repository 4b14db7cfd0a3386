"""What a running swarmctl has used, by the kernel's account."""

import os
from pathlib import Path


def megabytes(pid: int, field: str) -> float:
    """`field` is VmHWM for the resident peak, or RssAnon for what is no mapped file."""
    fields = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    assert fields["Name"].strip().startswith("swarmctl"), fields["Name"]
    return int(fields[field].split()[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
