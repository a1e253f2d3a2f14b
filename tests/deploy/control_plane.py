"""A real etcd, API server and controller manager, on loopback."""

import json
import os
import secrets
import ssl
import urllib.request
from pathlib import Path
from typing import Any

from support import run, start, wait_for

Json = dict[str, Any]

HOST, PORT = "127.0.0.1", "6443"
CONTROLLERS = "statefulset,job,disruption,garbagecollector,serviceaccount"


class ControlPlane:
    def __init__(self, folder: Path) -> None:
        self.token = secrets.token_hex(16)
        self.certificate = folder / "apiserver.crt"
        tokens, key, config = (folder / it for it in ("tokens", "key", "kubeconfig"))
        folder.mkdir()
        tokens.write_text(f"{self.token},admin,admin,system:masters\n")
        run("openssl", "genrsa", "-out", key, "2048")
        start(folder / "etcd.log", "etcd", f"--data-dir={folder}/etcd")
        start(
            folder / "apiserver.log",
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--bind-address={HOST}",
            f"--secure-port={PORT}",
            "--advertise-address=10.1.0.1",
            "--service-cluster-ip-range=10.2.0.0/24",
            f"--cert-dir={folder}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=StorageObjectInUseProtection",
            "--service-account-issuer=https://localhost",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
        )
        wait_for("the API server", lambda: self.call("GET", "/readyz"))

        os.environ["KUBECONFIG"] = str(config)
        server = f"--server=https://{HOST}:{PORT}"
        authority = f"--certificate-authority={self.certificate}"
        run("kubectl", "config", "set-cluster", "it", server, authority)
        run("kubectl", "config", "set-credentials", "it", f"--token={self.token}")
        run("kubectl", "config", "set-context", "it", "--cluster=it", "--user=it")
        run("kubectl", "config", "use-context", "it")
        start(
            folder / "controllers.log",
            "kube-controller-manager",
            f"--kubeconfig={config}",
            f"--controllers={CONTROLLERS}",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def call(self, method: str, path: str, body: Json | None = None) -> bytes:
        kind = "merge-patch+json" if method == "PATCH" else "json"
        request = urllib.request.Request(
            f"https://{HOST}:{PORT}{path}",
            data=None if body is None else json.dumps(body).encode(),
            method=method,
            headers={
                "Authorization": f"Bearer {self.token}",
                "Content-Type": f"application/{kind}",
            },
        )
        context = ssl.create_default_context(cafile=self.certificate)
        with urllib.request.urlopen(request, context=context, timeout=30) as response:
            return bytes(response.read())

    def json(self, method: str, path: str, body: Json | None = None) -> Json:
        return dict(json.loads(self.call(method, path, body)))
