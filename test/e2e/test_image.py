"""The image by itself. The tests marked full build the real Dockerfile."""

import socket
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest
from harness import ROOT, binary, wait_for
from harness.stub import StubServer

IMAGE, NAME = "swarmctl.invalid/swarmctl:test", "snitch.lab.test"
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


def serve_dns(hub):
    """Every name has the hub's IPv4 address, and no other record."""
    with hub.network():
        server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind((hub.address, 53))
    hub.lab.cleanups.callback(server.close)

    def serve():
        with suppress(OSError):
            while True:
                query, peer = server.recvfrom(512)
                question = query[12 : query.index(0, 12) + 5]
                record = bytes.fromhex("c00c 0001 0001 00000000 0004")
                answers = [record + socket.inet_aton(hub.address)] * (question[-4:-2] == b"\0\1")
                header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, len(answers), 0, 0, 0, 0])
                server.sendto(b"".join([header, question, *answers]), peer)

    threading.Thread(target=serve, daemon=True).start()


def serve_https(hub, certificate):
    key = certificate.with_suffix(".key")
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", f"/CN={NAME}"]
    request += ["-addext", f"subjectAltName=DNS:{NAME}", "-keyout", key, "-out", certificate]
    subprocess.run(request, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with hub.network():
        server = StubServer(lambda _: (202, {}), (hub.address, 443), tls)
    hub.lab.cleanups.callback(server.close)
    return server


def check_https_by_name(lab, folder):
    manager, certificate = lab["m1"], folder / "lab.crt"
    serve_dns(lab.hub)
    server = serve_https(lab.hub, certificate)

    def start(name):
        options = [f"--name={name}", f"--dns={lab.hub.address}", "--read-only", "--tmpfs=/tmp"]
        options += [f"--group-add={manager.socket.stat().st_gid}"]
        options += ["--volume=/var/run/docker.sock:/var/run/docker.sock"]
        options += [f"--env=SWARMCTL_SNITCH_URL=https://{NAME}/{name}"]
        options += [f"--volume={folder}/bundle:{BUNDLE}:ro"] * (name == "trusting")
        manager.docker("run", "--detach", *options, IMAGE)

    start("doubting")
    wait_for("the refusal", lambda: "certificate" in manager.docker("logs", "doubting"))
    manager.docker("cp", f"doubting:{BUNDLE}", folder / "bundle")
    shipped = (folder / "bundle").read_text()
    assert shipped.count("BEGIN CERTIFICATE") > 50

    (folder / "bundle").write_text(shipped + certificate.read_text())
    start("trusting")
    wait_for("the check-in", lambda: server.calls)
    assert {(call.headers["Host"], call.path) for call in server.calls} == {(NAME, "/trusting")}


@pytest.mark.lab(workers=0)
def test_https_by_name_works_inside_the_image(lab, tmp_path):
    lab["m1"].run(ROOT / "hack/image", IMAGE, binary())
    check_https_by_name(lab, tmp_path)


@pytest.mark.full
@pytest.mark.timeout(5400)
@pytest.mark.lab(workers=0)
def test_the_dockerfile_builds_a_small_image_that_works(lab, tmp_path, record_property):
    manager = lab["m1"]
    subprocess.run([ROOT / "hack/base"], check=True)
    manager.docker("import", ROOT / "build/debian/builder.tar", "lab.invalid/builder", timeout=1800)
    manager.docker("build", "--build-arg=BASE=lab.invalid/builder", "-t", IMAGE, ROOT, timeout=4800)

    image = manager.engine.get(f"/images/{IMAGE}/json")
    record_property("image", {"bytes": image["Size"]})
    assert image["Size"] < 40_000_000
    assert image["Config"]["User"] == "65532:65532"
    check_https_by_name(lab, tmp_path)
    state = "/containers/trusting/json"
    wait_for("health", lambda: manager.engine.get(state)["State"]["Health"]["Status"] == "healthy")
