"""Stands in for the scheduler, the kubelet and DNS, and runs pods as processes.

A pod gets the command, variables, volumes, probes and preStop hook of its spec. Its
image is this machine, with `quorate` on the PATH. Its security context and resources
are ignored, and a failing startup or liveness probe restarts nothing.
"""

import base64
import contextlib
import os
import re
import shlex
import socket
import ssl
import subprocess
import threading
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime
from pathlib import Path

from control_plane import HOST, PORT, ControlPlane, Json
from support import attempt, run, start

NODES_MAX = 9
TICK_SECONDS = 0.5
MISSING_TAG = "missing"


def address(node: int) -> str:
    return f"10.1.0.{10 + node}"


def host_name(node: int, namespace: str) -> str:
    return f"quorate-{node}.quorate-peers.{namespace}.svc.cluster.local"


def expand(text: str, env: dict[str, str]) -> str:
    """As Kubernetes does: $(NAME) is a variable if there is one, and $$ is a $."""
    return re.sub(
        r"\$\$|\$\((\w+)\)", lambda it: env.get(it[1], it[0]) if it[1] else "$", text
    )


class Kubelet:
    """Needs network and mount namespaces of its own, which scripts/check-chart makes."""

    def __init__(self, api: ControlPlane, folder: Path, namespace: str) -> None:
        self.api, self.folder, self.namespace = api, folder, namespace
        self.base = f"/api/v1/namespaces/{namespace}"
        # The pods of these names do not run, as if their hosts were down.
        self.held: set[str] = set()
        self.pods: dict[str, Pod] = {}

        (folder / "logs").mkdir(parents=True)
        lines = [
            f"{address(node)} {host_name(node, namespace)} quorate-{node}.quorate-peers\n"
            for node in range(NODES_MAX)
        ]
        (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(lines))
        run("mount", "--bind", folder / "hosts", "/etc/hosts")
        # Room for the pods' mount points.
        for path in "/run", "/var/lib":
            run("mount", "--no-mtab", "--types", "tmpfs", "tmpfs", path)
        threading.Thread(target=self.follow, daemon=True).start()

    def follow(self) -> None:
        while True:
            listed = self.api.json("GET", f"{self.base}/pods")["items"]
            objects = {it["metadata"]["uid"]: it for it in listed}
            for uid, pod in self.pods.items():
                if (
                    uid not in objects
                    or "deletionTimestamp" in objects[uid]["metadata"]
                ):
                    pod.deleted.set()
            new = {
                uid: Pod(self, it)
                for uid, it in objects.items()
                if uid not in self.pods
            }
            self.pods = self.pods | new
            time.sleep(TICK_SECONDS)

    def running(self) -> dict[str, "Pod"]:
        return {pod.name: pod for pod in self.pods.values() if pod.is_running()}

    def data_of(self, kind: str, name: str) -> dict[str, str]:
        data = self.api.json("GET", f"{self.base}/{kind}/{name}")["data"]
        if kind == "secrets":
            return {key: base64.b64decode(it).decode() for key, it in data.items()}
        return dict(data)

    def claim_folder(self, name: str) -> Path:
        """Named by the claim's uid, so that a claim that is made anew is empty."""
        claim = self.api.json("GET", f"{self.base}/persistentvolumeclaims/{name}")
        return self.folder / "claims" / str(claim["metadata"]["uid"])


class Pod:
    def __init__(self, kubelet: Kubelet, pod: Json) -> None:
        self.kubelet, self.api, self.spec = kubelet, kubelet.api, pod["spec"]
        self.name, self.uid = pod["metadata"]["name"], pod["metadata"]["uid"]
        [self.container] = self.spec["containers"]
        self.path = f"{kubelet.base}/pods/{self.name}"
        self.log = kubelet.folder / "logs" / self.name
        self.is_job = self.spec["restartPolicy"] == "Never"
        self.ip = address(NODES_MAX if self.is_job else int(self.name.split("-")[1]))
        self.deleted = threading.Event()
        self.process: subprocess.Popen[bytes] | None = None
        self.env: dict[str, str] = {}
        self.mounts: list[str] = []
        self.reported: tuple[str, bool, bool] | None = None
        self.has_started, self.is_ready, self.failures = False, False, 0
        threading.Thread(target=self.live, daemon=True).start()

    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def live(self) -> None:
        binding = {"metadata": {"name": self.name}, "target": {"name": "host"}}
        with contextlib.suppress(urllib.error.HTTPError):
            self.api.call("POST", f"{self.path}/binding", binding)
        while not self.deleted.wait(TICK_SECONDS):
            # Whatever is missing, such as a Secret, may yet be made.
            with contextlib.suppress(urllib.error.HTTPError):
                self.step()
        self.stop()
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": self.uid}}
        with contextlib.suppress(urllib.error.HTTPError):
            self.report("Failed")
            self.api.call("DELETE", self.path, options)

    def step(self) -> None:
        has_image = not self.container["image"].endswith(f":{MISSING_TAG}")
        if self.name in self.kubelet.held or not has_image:
            if self.process:
                self.process.kill()
            self.has_started = self.is_ready = False
            self.report("Running" if self.process else "Pending")
        elif self.is_running():
            self.mount()
            self.run_probes()
            self.report("Running")
        elif self.process and self.is_job:
            self.report("Failed" if self.process.returncode else "Succeeded")
        else:
            self.has_started = self.is_ready = False
            self.env = self.environment()
            self.mount()
            command = self.container.get("command", ["quorate", "serve"])
            words = [expand(word, self.env) for word in command]
            self.process = start(self.log, *self.inside(*words))

    def stop(self) -> None:
        if self.process and self.is_running():
            if hook := self.container.get("lifecycle"):
                run(*self.inside(*hook["preStop"]["exec"]["command"]))
            self.process.terminate()
            self.process.wait(self.spec["terminationGracePeriodSeconds"])
        self.has_started = self.is_ready = False

    def inside(self, *command: str) -> list[str]:
        """A command line that runs `command` in the container, as `kubectl exec` does."""
        script = " && ".join([*self.mounts, 'exec env -i "$@"'])
        variables = [f"{name}={value}" for name, value in self.env.items()]
        return ["unshare", "--mount", "sh", "-c", script, "sh", *variables, *command]

    def environment(self) -> dict[str, str]:
        # As in the image, except that all pods share a network, and so bind one address.
        env = {"QUORATE_BIND": self.ip, "QUORATE_DATA_DIR": "/var/lib/quorate"}
        env |= {"PATH": os.environ["PATH"], "HOME": "/run"}
        env |= {"KUBERNETES_SERVICE_HOST": HOST, "KUBERNETES_SERVICE_PORT": PORT}
        for variable in self.container.get("env", []):
            if "valueFrom" not in variable:
                env[variable["name"]] = expand(variable["value"], env)
            elif (value := self.look_up(variable["valueFrom"])) is not None:
                env[variable["name"]] = value
        return env

    def look_up(self, source: Json) -> str | None:
        [(kind, reference)] = source.items()
        if kind == "fieldRef":
            assert reference["fieldPath"] == "metadata.name"
            return str(self.name)
        kind = {"secretKeyRef": "secrets", "configMapKeyRef": "configmaps"}[kind]
        try:
            return self.kubelet.data_of(kind, reference["name"])[reference["key"]]
        except (KeyError, urllib.error.HTTPError):
            if reference.get("optional"):
                return None
            raise

    def mount(self) -> None:
        """Also brings the files of Secrets and ConfigMaps up to date."""
        folders = {it["name"]: self.fill(it) for it in self.spec.get("volumes", [])}
        bind = ["mount", "--no-mtab", "--mkdir", "--bind"]
        self.mounts = [
            shlex.join([*bind, str(folders[it["name"]]), it["mountPath"]])
            for it in self.container.get("volumeMounts", [])
        ]

    def fill(self, volume: Json) -> Path:
        folder = self.kubelet.folder / "volumes" / str(self.uid) / str(volume["name"])
        files = {}
        match volume:
            case {"persistentVolumeClaim": {"claimName": name}}:
                folder = self.kubelet.claim_folder(name)
            case {"configMap": {"name": name}}:
                files = self.kubelet.data_of("configmaps", name)
            case {"secret": {"secretName": name}}:
                files = self.kubelet.data_of("secrets", name)
            case {"projected": _} if not folder.exists():
                files = self.service_account_files()
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / "..new").write_text(text)
            (folder / "..new").replace(folder / name)
        return folder

    def service_account_files(self) -> dict[str, str]:
        path = f"{self.kubelet.base}/serviceaccounts/{self.spec['serviceAccountName']}"
        return {
            "token": self.api.json("POST", f"{path}/token", {})["status"]["token"],
            "ca.crt": self.api.certificate.read_text(),
            "namespace": self.kubelet.namespace,
        }

    def run_probes(self) -> None:
        if self.is_job:
            return
        startup, liveness, readiness = (
            self.container[f"{it}Probe"] for it in ("startup", "liveness", "readiness")
        )
        self.has_started = self.has_started or self.passes(startup)
        if self.has_started and self.passes(liveness) and self.passes(readiness):
            self.is_ready, self.failures = True, 0
        else:
            self.failures += 1
            self.is_ready &= self.failures < readiness["failureThreshold"]

    def passes(self, probe: Json) -> bool:
        if "exec" in probe:
            return attempt(*self.inside(*probe["exec"]["command"])).returncode == 0
        target = probe.get("httpGet") or probe["tcpSocket"]
        ports = {it["name"]: it["containerPort"] for it in self.container["ports"]}
        port, timeout = ports[target["port"]], probe["timeoutSeconds"]
        try:
            if "tcpSocket" in probe:
                socket.create_connection((self.ip, port), timeout).close()
            else:
                # Like the kubelet, which checks no certificate.
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                url = f"{target['scheme'].lower()}://{self.ip}:{port}{target['path']}"
                urllib.request.urlopen(url, timeout=timeout, context=context).close()
        except OSError:
            return False
        return True

    def report(self, phase: str) -> None:
        state = phase, self.has_started, self.is_ready
        if state == self.reported:
            return
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        ready = {"type": "Ready", "status": str(self.is_ready)}
        container = {key: self.container[key] for key in ("name", "image")}
        container |= {"started": self.has_started, "ready": self.is_ready}
        status = {
            "phase": phase,
            "conditions": [ready | {"lastTransitionTime": now}],
            "containerStatuses": [container],
        }
        patch = {"metadata": {"uid": self.uid}, "status": status}
        self.api.call("PATCH", f"{self.path}/status", patch)
        self.reported = state
