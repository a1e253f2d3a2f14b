"""Asks Prometheus each query of the dashboard. Run it by way of scripts/check-dashboard."""

import contextlib
import itertools
import json
import math
import os
import re
import subprocess
import sys
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from support import ROOT, run, say, start, wait_for

NODES = [f"127.0.0.1:{port}" for port in (8848, 8849, 8850)]
PROMETHEUS = "127.0.0.1:9090"
VARIABLES = {"$job": "quorate", "$instance": ".*", "$__rate_interval": "20s"}
DASHBOARD = json.loads((ROOT / "deploy/grafana/quorate.json").read_text())


def call(url: str, **form: str) -> str:
    body = urllib.parse.urlencode(form).encode() if form else None
    with urllib.request.urlopen(f"http://{url}", body, timeout=30) as response:
        return str(response.read().decode())


def start_cluster(folder: Path) -> list[subprocess.Popen[bytes]]:
    os.environ["QUORATE_CLUSTER_SECRET"] = "the secret of this check"
    os.environ["QUORATE_MEMBERS"] = ",".join(NODES)
    os.environ["QUORATE_VERIFY_INTERVAL"] = "5s"
    os.environ["QUORATE_BACKUP_INTERVAL"] = "5s"
    processes = []
    for node in NODES:
        port = node.split(":")[1]
        os.environ["QUORATE_BACKUP_DIR"] = f"{folder}/{port}-backups"
        flags = f"--port={port}", f"--data-dir={folder}/{port}"
        processes.append(start(folder / f"{port}.log", "quorate", "serve", *flags))
    ready = "nacos/v1/console/health/readiness"
    wait_for("the nodes", lambda: all(call(f"{node}/{ready}") for node in NODES))
    # Nothing listens there, so its backlog grows.
    run("quorate", "webhook", "create", "chat", "--url=http://127.0.0.1:1/")
    return processes


def start_prometheus(folder: Path) -> None:
    job = {"job_name": "quorate", "static_configs": [{"targets": NODES}]}
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    start(
        folder / "prometheus.log",
        "prometheus",
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/prometheus",
        f"--web.listen-address={PROMETHEUS}",
    )
    wait_for("Prometheus", lambda: call(f"{PROMETHEUS}/-/ready"))


def make_load(folder: Path) -> None:
    """A few requests a second, over HTTP and from the official Python client over gRPC."""
    command = [f"{ROOT}/scripts/clients", "run", "python-3", NODES[0], "", str(folder)]
    pipe = subprocess.PIPE
    client = subprocess.Popen(command, stdin=pipe, stdout=subprocess.DEVNULL, text=True)

    def tell(op: str, **more: object) -> None:
        line = json.dumps({"op": op, "dataId": "shop", "group": "g", **more})
        print(line, file=client.stdin, flush=True)

    tell("listen")
    tell("subscribe")
    for turn, node in enumerate(itertools.cycle(NODES)):
        tell("get")
        tell("deregister" if turn % 2 else "register", port=8080)
        config = f"{node}/nacos/v1/cs/configs?dataId=shop&group=g"
        instance = f"{node}/nacos/v1/ns/instance"
        with contextlib.suppress(OSError):
            call(config, content=str(turn))
            call(config)
            call(instance, serviceName="cart", ip="127.0.0.1", port="8081")
            call(f"{instance}/list?serviceName=cart")
        time.sleep(0.5)


def ask(expression: str) -> list[Any]:
    """The series that have a number. A quantile of no requests has none."""
    for name, value in VARIABLES.items():
        expression = expression.replace(name, value)
    answer = json.loads(call(f"{PROMETHEUS}/api/v1/query", query=expression))
    return [
        it for it in answer["data"]["result"] if math.isfinite(float(it["value"][1]))
    ]


def queries() -> list[tuple[str, str, set[str]]]:
    """Each query's panel or variable, its expression, and the labels that it must give."""
    found = [
        (panel["title"], it["expr"], set(re.findall(r"{{(\w+)}}", it["legendFormat"])))
        for panel in DASHBOARD["panels"]
        for it in panel.get("targets", [])
    ]
    for variable in DASHBOARD["templating"]["list"]:
        if parts := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
            found.append((variable["label"], parts[1], {parts[2]}))
    return found


def has_data(expression: str, labels: set[str]) -> bool:
    series = ask(expression)
    # A fallback such as `or vector(0)` would hide a misspelt metric.
    metrics = re.findall(r"\b(?:quorate|nacos|http)_\w+", expression)
    return (
        bool(series)
        and all(labels <= it["metric"].keys() for it in series)
        and all(ask(metric) for metric in metrics)
    )


def expect(readings: dict[str, list[int]]) -> None:
    expressions = {title: expression for title, expression, _ in queries()}
    for title, values in readings.items():

        def is_shown(title: str = title, values: list[int] = values) -> bool:
            shown = sorted(float(it["value"][1]) for it in ask(expressions[title]))
            return shown == values

        wait_for(f'"{title}" to show {values}', is_shown, seconds=60)


def main(folder: Path) -> None:
    nodes = start_cluster(folder)
    start_prometheus(folder)
    threading.Thread(target=make_load, args=[folder], daemon=True).start()

    empty = queries()
    say(f"{len(empty)} queries, under load")

    def all_have_had_data() -> bool:
        empty[:] = [it for it in empty if not has_data(*it[1:])]
        return not empty

    try:
        wait_for("data", all_have_had_data, seconds=60)
    except TimeoutError:
        lines = [f"\n  {title}: {expression}" for title, expression, _ in empty]
        sys.exit(f"error: these queries have no data:{''.join(lines)}")

    say("the panels on health, as one node after another is killed")
    expect({"Nodes": [2, 2, 3], "Nodes out": [0], "Voters to spare": [1]})
    nodes[2].kill()
    expect({"Nodes": [0, 2, 3], "Nodes out": [1], "Voters to spare": [0]})
    nodes[1].kill()
    expect({"Nodes": [0, 0, 1], "Nodes out": [3], "Serving nodes": [0]})
    say("the dashboard has passed")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
