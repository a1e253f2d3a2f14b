"""What the checks of the chart and of the dashboard share."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
STARTED_AT = time.monotonic()

T = TypeVar("T")

# The first process of a namespace ignores any signal for which it has no handler.
signal.signal(signal.SIGTERM, signal.default_int_handler)


def say(text: str) -> None:
    seconds = time.monotonic() - STARTED_AT
    print(f"==> {seconds:4.0f} s  {text}", file=sys.stderr, flush=True)


def wait_for(what: str, find: Callable[[], T | None], seconds: float = 120) -> T:
    """Returns the first true result. A server that is not up yet is no failure."""
    deadline, last = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if found := find():
                return found
        except OSError as error:
            last = error
        time.sleep(0.5)
    raise TimeoutError(f"waited {seconds} s for {what}") from last


def attempt(*command: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, timeout=600, check=False
    )


def run(*command: str | Path, stdin: str = "") -> str:
    result = attempt(*command, stdin=stdin)
    assert result.returncode == 0, f"{command}:\n{result.stdout}{result.stderr}"
    return result.stdout


def start(log: Path, *command: str | Path) -> subprocess.Popen[bytes]:
    with log.open("ab") as output:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
