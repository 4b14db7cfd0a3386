"""What Ubuntu 22.04 has, which is the oldest system that the packages are for.

The symbol versions of glibc and GCC's libraries are those that github.com/mayeut/pep600_compliance
recorded on it, in cache/x86_64/ubuntu-22.04.json.
"""

import re
import subprocess
from pathlib import Path

SONAMES = r"lib(c|m)\.so\.6|libresolv\.so\.2|ld-linux.*|libgcc_s\.so\.1|libstdc\+\+\.so\.6"
SONAMES += r"|libcurl\.so\.4|lib(crypto|ssl)\.so\.3"
NEWEST_SYMBOLS = {
    "GLIBC": "2.35",
    "GLIBCXX": "3.4.30",
    "CXXABI": "1.3.13",
    "GCC": "12.0.0",
    "OPENSSL": "3.0.0",
    "CURL_OPENSSL": "4",
}
PACKAGES = {
    "ca-certificates": "0",
    "curl": "7.81.0",
    "libc6": "2.35",
    "libcurl4": "7.81.0",
    "libgcc-s1": "12",
    "libssl3": "3.0.2",
    "libstdc++6": "12",
    "tzdata": "0",
}
# Options are numbered in the order of their arrival. This one came with 7.81.0.
LAST_CURL_OPTION = "CURLOPT_MIME_OPTIONS"


def _has(table: dict[str, str], name: str, version: str) -> bool:
    if name not in table:
        return False
    return (
        subprocess.run(["dpkg", "--compare-versions", table[name], "ge", version]).returncode == 0
    )


def lacks_to_load(program: Path) -> list[str]:
    """The sonames and symbol versions that the program needs in vain."""
    headers = subprocess.check_output(["objdump", "-p", program], text=True)
    sonames = re.findall(r"NEEDED +(\S+)", headers)
    versions = re.findall(r"0x\w+ 0x\w+ \d+ (\S+)_(\S+)", headers)
    assert sonames and versions, headers
    return [name for name in sonames if not re.fullmatch(SONAMES, name)] + [
        f"{name}_{version}" for name, version in versions if not _has(NEWEST_SYMBOLS, name, version)
    ]


def lacks_to_install(deb: Path) -> list[str]:
    """The package's dependencies that cannot be met."""
    depends = subprocess.check_output(["dpkg-deb", "--field", deb, "Depends"], text=True)
    lacking = []
    for dependency in depends.strip().split(", "):
        name, _, version = dependency.removesuffix(")").partition(" (>= ")
        if not _has(PACKAGES, name, version or "0"):
            lacking.append(dependency)
    return lacking
