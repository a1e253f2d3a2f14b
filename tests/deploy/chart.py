"""Puts the Helm chart through its life. Run it by way of scripts/check-chart."""

import json
import secrets
import sys
from pathlib import Path

from kubelet import MISSING_TAG
from release import NAMESPACE, ROLLOUT, Release
from support import ROOT, attempt, run, say, wait_for

IMAGE = {"repository": "quorate"}
BY_HAND = {"minReadySeconds": 1}
BY_HOOK = BY_HAND | {"image": "kubectl"}


def adoption(it: Release) -> None:
    say("a cluster of the plain manifest")
    it.password = secrets.token_hex(16)
    data = {"cluster-secret": secrets.token_hex(16), "admin-password": it.password}
    create_secret("quorate", data)
    run("kubectl", "apply", "--filename", ROOT / "tests/deploy/plain-manifest.yaml")
    it.settle(3)
    kinds = "services", "persistentvolumeclaims"
    pods, others = it.uids(), [it.uids(kind) for kind in kinds]

    say("the chart adopts it, but not with fewer replicas")
    with it.always_writable():
        run("kubectl", "delete", "statefulset", "quorate", "--cascade=orphan")
        refusal = it.try_helm("--take-ownership", replicas=1).stderr
        assert "belongs to a larger cluster" in refusal, refusal
        it.helm("--take-ownership")
        assert it.uids() == pods
        run(ROLLOUT)
    it.settle(3)
    assert not set(it.uids().values()) & set(pods.values())
    assert [it.uids(kind) for kind in kinds] == others
    assert it.secret() == data

    say("a recovery from one survivor")
    survivor = it.kubelet.running()["quorate-1"]
    run("kubectl", "scale", "statefulset", "quorate", "--replicas=0")
    wait_for("the pods to go", lambda: not it.uids())
    run(*survivor.inside("quorate", "recover"))
    run("kubectl", "delete", "pvc", "data-quorate-0", "data-quorate-2")
    run("kubectl", "scale", "statefulset", "quorate", "--replicas=3")
    it.settle(3)

    say("the adopted cluster grows")
    it.helm(replicas=5)
    it.settle(5)


def rollouts(it: Release) -> None:
    say("an installation")
    it.helm()
    secret = it.secret()
    it.password = secret["admin-password"]
    it.settle(3)
    assert all(node["auth"] for node in it.status())

    say("a rollout stops no pod while another is down")
    with it.always_writable():
        pods = it.uids()
        it.kubelet.held.add("quorate-0")
        wait_for("its end", lambda: "quorate-0" not in it.kubelet.running())
        it.helm(maxConnections=1000)
        assert_rollout_stalls()
        assert replaced(pods, it.uids()) == ["quorate-0"]
        eviction = {"kind": "Eviction", "metadata": {"name": "quorate-1"}}
        path = f"{it.kubelet.base}/pods/quorate-1/eviction"
        body = json.dumps(eviction | {"apiVersion": "policy/v1"})
        drain = attempt("kubectl", "create", "--raw", path, "-f-", stdin=body)
        assert "disruption budget" in drain.stderr, drain
        it.kubelet.held.clear()
        run(ROLLOUT)
    it.settle(3)

    say("an image that does not exist stops the upgrade before it changes anything")
    pods, missing = it.uids(), IMAGE | {"tag": MISSING_TAG}
    refusal = it.try_helm("--timeout=5s", image=missing).stderr
    assert "pre-upgrade hooks failed" in refusal, refusal
    run(ROLLOUT)
    assert it.uids() == pods

    say("a wrong setting costs one pod, and Helm rolls the right one out by itself")
    with it.always_writable():
        it.helm(extraEnv=[{"name": "QUORATE_LOG_LEVEL", "value": "loud"}])
        assert_rollout_stalls()
        assert len(replaced(pods, it.uids())) == 1
        it.helm(extraEnv=[], maxConnections=2000, rollout=BY_HOOK)
    assert len(replaced(pods, it.uids())) == 3
    it.settle(3)

    say("the volumes and the Secret outlast the release")
    run("helm", "uninstall", "quorate")
    wait_for("the pods to go", lambda: not it.uids())
    it.helm()
    it.settle(3)
    assert it.secret() == secret


def resizing(it: Release) -> None:
    say("one node")
    it.helm(replicas=1)
    it.password = it.secret()["admin-password"]
    it.settle(1)

    say("1 to 3, where the lone node goes on until the others have started")
    pods = it.uids()
    it.kubelet.held.add("quorate-2")
    with it.always_writable():
        it.helm(replicas=3)
        assert_rollout_stalls()
    assert replaced(pods, it.uids()) == []
    it.kubelet.held.clear()
    run(ROLLOUT)
    it.settle(3)

    say("3 to 5, which restarts no pod")
    pods = it.uids()
    with it.always_writable():
        it.helm(replicas=5, rollout=BY_HOOK)
    it.settle(5)
    assert replaced(pods, it.uids()) == []

    say("5 to 3 is refused while a node that is to stay is down, or the login is wrong")
    pods = it.uids()
    it.kubelet.held.add("quorate-1")
    wait_for("its end", lambda: "quorate-1" not in it.kubelet.running())
    assert it.try_helm(replicas=3).returncode != 0
    assert "quorate-1 is to stay" in it.job_log("quorate-shrink")
    it.kubelet.held.clear()
    it.settle(5)
    it.edit_secret({"admin-password": "outdated"})
    assert it.try_helm(replicas=3).returncode != 0
    assert "admin-token" in it.job_log("quorate-shrink")
    it.settle(5)
    assert it.uids() == pods

    say("5 to 3 with a token, while the leader is one that goes and the other is down")
    token = it.quorate("token", "create", "helm", "--admin").strip()
    it.edit_secret({"admin-token": token})
    it.quorate("member", "transfer-leader", "quorate-3.quorate-peers:8848")
    it.kubelet.held.add("quorate-4")
    with it.always_writable():
        it.helm(replicas=3)
    it.kubelet.held.clear()
    it.settle(3)

    say("3 to 5 onto the old volumes, and back with helm rollback")
    with it.always_writable():
        it.helm(replicas=5)
    it.settle(5)
    assert "is a member" in it.job_log("quorate-rejoin")
    with it.always_writable():
        run("helm", "rollback", "quorate")
    it.settle(3)

    say("3 to 1, and 1 to 3 onto the old volumes")
    with it.always_writable():
        it.helm(replicas=1, rollout=BY_HAND)
        it.settle(1)
    run(ROLLOUT)
    it.settle(1)
    it.helm(replicas=3, rollout=BY_HOOK)
    it.settle(3)

    say("a disk is replaced")
    with it.always_writable():
        run("kubectl", "delete", "pvc", "data-quorate-1", "--wait=false")
        run("kubectl", "delete", "pod", "quorate-1")
    it.settle(3)


def features(it: Release) -> None:
    say("no logins, and every optional object")
    for kind in "ServiceMonitor", "PrometheusRule":
        define_operator_kind(kind)
    it.helm(
        logins={"enabled": False},
        rollout=BY_HOOK,
        ingress={"enabled": True, "host": "config.example.com", "tlsSecretName": "web"},
        trustedProxies=["10.1.0.0/24"],
        networkPolicy={"clients": [{"namespaceSelector": {}}]},
        monitoring={"serviceMonitor": True, "alerts": True, "dashboard": True},
        backups={"enabled": True, "interval": "5s"},
    )
    it.settle(3)
    assert not any(node["auth"] for node in it.status())
    rules = json.loads(run("kubectl", "get", "prometheusrule/quorate", "-ojson"))
    (it.folder / "rules.json").write_text(json.dumps(rules["spec"]))
    run("promtool", "check", "rules", it.folder / "rules.json")
    assert_backups(it, "data-quorate-1", "backups")

    say("logins, TLS, encryption and a claim for backups")
    create_certificates(it.folder)
    for name in "first-key", "second-key":
        create_secret(name, {"key": secrets.token_hex(32)})
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": 1}}}
    create(claim | {"metadata": {"name": "shared"}, "spec": spec})
    it.helm(
        logins={"enabled": True},
        tls={"secretName": "server"},
        encryption={"secretName": "first-key"},
        backups={"enabled": True, "interval": "5s", "claimName": "shared"},
    )
    it.password = it.secret()["admin-password"]
    it.settle(3)
    [first_key] = {node["encryption_key"] for node in it.status()}
    assert first_key and all(node["auth"] for node in it.status())
    plain = "--server=quorate-0.quorate-peers:8848"
    assert it.try_quorate("status", plain) is None
    assert_backups(it, "shared", "quorate-1")

    say("client certificates and another key, with which it shrinks and grows")
    with it.always_writable():
        it.helm(
            tls={"secretName": "server", "clientSecretName": "client"},
            encryption={"secretName": "second-key", "oldSecretName": "first-key"},
        )
    [second_key] = {node["encryption_key"] for node in it.status()}
    assert second_key not in (first_key, None)
    unset = "env", "--unset=QUORATE_CLIENT_CERT", "--unset=QUORATE_CLIENT_KEY"
    pod = it.kubelet.running()["quorate-0"]
    assert attempt(*pod.inside(*unset, "quorate", "status")).returncode == 1
    for size in 1, 3:
        it.helm(replicas=size)
        it.settle(size)

    say("no encryption, and TLS for those who want it")
    it.helm(
        tls={"secretName": "server", "optional": True},
        encryption={"oldSecretName": "second-key"},
    )
    it.settle(3)
    assert {node["encryption_key"] for node in it.status()} == {None}
    assert it.try_quorate("status", plain)


def replaced(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted(name for name, uid in before.items() if after.get(name) != uid)


def assert_rollout_stalls() -> None:
    result = attempt("env", "PATIENCE_SECONDS=15", ROLLOUT)
    assert "error: stopped after" in result.stderr, result


def assert_backups(it: Release, claim: str, folder: str) -> None:
    path = it.kubelet.claim_folder(claim) / folder
    wait_for(f"a backup in {path}", lambda: any(path.glob("*.backup")), seconds=30)


def create(manifest: object) -> None:
    run("kubectl", "apply", "--filename=-", stdin=json.dumps(manifest))


def create_secret(name: str, data: dict[str, str]) -> None:
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}
    create(secret | {"stringData": data})


def create_certificates(folder: Path) -> None:
    """The Secrets `server` and `client`, from one authority."""

    def issue(name: str, *flags: str) -> None:
        key = "-newkey", "rsa:2048", "-nodes", "-keyout", folder / f"{name}.key"
        out = "-subj", f"/CN={name}", "-out", folder / f"{name}.crt"
        run("openssl", "req", "-x509", *key, *out, *flags)

    issue("ca")
    names = f"subjectAltName=DNS:*.quorate-peers.{NAMESPACE}.svc.cluster.local"
    issuer = "-CA", f"{folder}/ca.crt", "-CAkey", f"{folder}/ca.key"
    for name in "server", "client":
        issue(name, *issuer, "-addext", names, "-addext", "basicConstraints=CA:FALSE")
        files = {"ca.crt": "ca.crt", "tls.crt": f"{name}.crt", "tls.key": f"{name}.key"}
        create_secret(name, {it: (folder / files[it]).read_text() for it in files})


def define_operator_kind(kind: str) -> None:
    """One of the Prometheus Operator's, with any fields."""
    group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True}
    create(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
            },
        }
    )
    run("kubectl", "wait", "--for=condition=Established", f"crd/{plural}.{group}")


def main(folder: str, *chosen: str) -> None:
    scenarios = {it.__name__: it for it in (adoption, rollouts, resizing, features)}
    if unknown := set(chosen) - set(scenarios):
        sys.exit(f"error: {', '.join(unknown)} is not among {', '.join(scenarios)}")
    release = Release(Path(folder))
    # The API server then refuses any pod that breaks the strictest standard.
    policy = "pod-security.kubernetes.io/enforce=restricted"
    run("kubectl", "label", "namespace", NAMESPACE, policy)
    for name in chosen or scenarios:
        release.values = {"image": IMAGE, "rollout": BY_HAND}
        scenarios[name](release)
        release.remove()
    say("the chart has passed")


if __name__ == "__main__":
    main(*sys.argv[1:])
