"""The chart in one namespace, as an operator sees and changes it."""

import json
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any

from control_plane import ControlPlane, Json
from kubelet import Kubelet
from support import ROOT, attempt, run, wait_for

NAMESPACE = "config"
CHART = ROOT / "deploy/helm/quorate"
ROLLOUT = ROOT / "deploy/kubernetes-rollout"


class Release:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.api = ControlPlane(folder / "control-plane")
        run("kubectl", "create", "namespace", NAMESPACE)
        run("kubectl", "config", "set-context", "it", f"--namespace={NAMESPACE}")
        self.kubelet = Kubelet(self.api, folder / "kubelet", NAMESPACE)
        self.values: Json = {}
        self.password = ""
        # The data ids whose publishes the cluster has acknowledged.
        self.published: list[str] = []

    def try_helm(self, *flags: str, **values: Any) -> subprocess.CompletedProcess[str]:
        """Installs or upgrades, with `values` on top of those of the last success."""
        command = "helm", "upgrade", "--install", "quorate", CHART, "--values=-"
        result = attempt(*command, *flags, stdin=json.dumps(self.values | values))
        if result.returncode == 0:
            self.values |= values
        return result

    def helm(self, *flags: str, **values: Any) -> None:
        result = self.try_helm(*flags, **values)
        assert result.returncode == 0, result.stderr

    def secret(self) -> dict[str, str]:
        return self.kubelet.data_of("secrets", "quorate")

    def edit_secret(self, data: dict[str, str]) -> None:
        path = f"{self.kubelet.base}/secrets/quorate"
        self.api.call("PATCH", path, {"stringData": data})

    def uids(self, kind: str = "pods") -> dict[str, str]:
        items = self.api.json("GET", f"{self.kubelet.base}/{kind}")["items"]
        return {
            it["metadata"]["name"]: it["metadata"]["uid"]
            for it in items
            if "job-name" not in it["metadata"].get("labels", {})
        }

    def job_log(self, name: str) -> str:
        logs = (self.kubelet.folder / "logs").glob(f"{name}-*")
        return max(logs, key=lambda it: it.stat().st_mtime).read_text()

    def try_quorate(self, *words: str, node: int = 0) -> str | None:
        """Runs the command line in a pod, as the admin."""
        pod = self.kubelet.running().get(f"quorate-{node}")
        if pod is None:
            return None
        env = [f"QUORATE_PASSWORD={self.password}"] if self.password else []
        if "QUORATE_SERVER" not in pod.env:
            env.append(f"QUORATE_SERVER={pod.ip}:8848")
        result = attempt(*pod.inside("env", *env, "quorate", *words))
        return result.stdout if result.returncode == 0 else None

    def quorate(self, *words: str, node: int = 0) -> str:
        return wait_for(f"quorate {words}", lambda: self.try_quorate(*words, node=node))

    def status(self) -> list[Json]:
        """What each of three nodes says of itself."""
        return [
            row
            for node in range(3)
            for row in json.loads(self.quorate("status", "--json", node=node))
            if row["node"].startswith(f"quorate-{node}.")
        ]

    def settle(self, size: int) -> None:
        """Waits for that many voters, ready pods and no others. All must have all data."""
        names = [f"quorate-{node}" for node in range(size)]

        def is_settled() -> bool:
            pods = self.kubelet.running()
            if sorted(pods) != names or not all(it.is_ready for it in pods.values()):
                return False
            members = json.loads(self.quorate("member", "list", "--json"))
            seats = sorted((it["node"], it["voter"], it["reachable"]) for it in members)
            return seats == [(f"{it}.quorate-peers:8848", True, True) for it in names]

        wait_for(f"a cluster of {size}", is_settled)
        assert self.publish(size - 1), "a settled cluster has refused a publish"
        published = set(self.published)
        for node in range(size):
            listed = json.loads(self.quorate("list", "--json", node=node))
            lost = published - {it["dataId"] for it in listed}
            assert not lost, f"quorate-{node} lacks {lost}"

    def publish(self, node: int) -> bool:
        name = f"config-{secrets.token_hex(8)}"
        if self.try_quorate("put", name, "--content", "text", node=node) is None:
            return False
        self.published.append(name)
        return True

    @contextmanager
    def always_writable(self) -> Iterator[None]:
        """Publishes twice a second, and fails if ever no node accepts the publish."""
        done, outages = Event(), []

        def write() -> None:
            while not done.wait(0.5):
                if not any(self.publish(node) for node in range(3)):
                    outages.append(sorted(self.kubelet.running()))

        before, writer = len(self.published), Thread(target=write, daemon=True)
        writer.start()
        yield
        done.set()
        writer.join()
        assert not outages, f"no node took a publish while these pods ran: {outages}"
        assert len(self.published) > before

    def remove(self) -> None:
        """Leaves the namespace as it was at first."""
        run("helm", "uninstall", "quorate")
        wait_for("the pods to go", lambda: not self.uids())
        run("kubectl", "delete", "secrets,persistentvolumeclaims,jobs", "--all")
        self.password, self.published = "", []
