"""A stand-in for Prometheus and for Google, on a lab's hub."""

import time

from harness import Json, Lab
from harness.web import Get, serve


class MemorySources:
    """As Prometheus it says that w1 is hot. As Google it has a token and no samples."""

    def __init__(self, lab: Lab) -> None:
        self.asked: list[Get] = []
        self.address = serve(lab.hub, self._answer)
        self.url = f"http://{self.address}"

    def _answer(self, get: Get) -> tuple[int, Json]:
        self.asked.append(get)
        if get.path.endswith("/api/v1/query"):
            series = [
                {"metric": {"instance": name, "machine": name + "?"}, "value": [time.time(), used]}
                for name, used in (("w1", "80"), ("w2", "20"))
            ]
            return 200, {"status": "success", "data": {"resultType": "vector", "result": series}}
        return 200, {"access_token": "a-token", "expires_in": 3600}
