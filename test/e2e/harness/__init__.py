"""Drives a real Swarm, started by hack/lab, for the end-to-end tests and the benchmarks."""

from .checks import await_clean, leftovers
from .controller import DRAIN_TOKEN, REBALANCE_TOKEN, TREE, Controller, binary
from .debian import Debian
from .engine import Engine, EngineError, Json
from .guest import Guest
from .lab import Host, Lab, Reply
from .observer import Observer
from .proxy import Proxy, Request
from .releases import ROOT, Unavailable, release
from .services import HANGS_AWAY_FROM_W1, IMAGE, NO_SOAK, SECOND, service_spec
from .traffic import Traffic
from .wait import stays, wait_for

__all__ = [
    "DRAIN_TOKEN",
    "HANGS_AWAY_FROM_W1",
    "IMAGE",
    "NO_SOAK",
    "REBALANCE_TOKEN",
    "ROOT",
    "SECOND",
    "TREE",
    "Controller",
    "Debian",
    "Engine",
    "EngineError",
    "Guest",
    "Host",
    "Json",
    "Lab",
    "Observer",
    "Proxy",
    "Reply",
    "Request",
    "Traffic",
    "Unavailable",
    "await_clean",
    "binary",
    "leftovers",
    "release",
    "service_spec",
    "stays",
    "wait_for",
]
