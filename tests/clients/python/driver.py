"""Drives the official Python client; ../README.md describes the protocol."""

import json
import os
import sys
import threading

import nacos

stdout_lock = threading.Lock()


def emit(message):
    with stdout_lock:
        print(json.dumps(message, ensure_ascii=False), flush=True)


def on_change(event):
    key = {"dataId": event["data_id"], "group": event["group"]}
    emit({"changed": {**key, "content": event["content"] or None}})


def execute(client, command):
    key = command["dataId"], command["group"]
    match command["op"]:
        case "publish":
            return client.publish_config(
                *key, command["content"], config_type=command.get("type")
            )
        case "get":
            return client.get_config(*key)
        case "delete":
            return client.remove_config(*key)
        case "search":
            return client.get_configs(group=command["group"])
        case "listen":
            client.add_config_watcher(*key, on_change)
            return True
        case op:
            raise ValueError(f"unknown op: {op}")


def end_forks_with_this_process():
    """Listening forks a manager, which would hold stdout open if we were killed."""
    read_end, write_end = os.pipe()

    def exit_with_parent():
        os.close(write_end)
        os.read(read_end, 1)
        os._exit(0)

    os.register_at_fork(
        after_in_child=lambda: threading.Thread(
            target=exit_with_parent, daemon=True
        ).start()
    )


def main(servers, namespace, username, password):
    end_forks_with_this_process()
    client = nacos.NacosClient(
        servers, namespace=namespace, username=username, password=password, logDir="."
    )
    for line in sys.stdin:
        try:
            emit({"ok": execute(client, json.loads(line))})
        except Exception as error:  # noqa: BLE001 - every command gets a reply
            emit({"error": f"{type(error).__name__}: {error}"})

    # The client cannot be closed, and its threads crash during an orderly exit.
    if client.process_mgr:
        client.process_mgr.shutdown()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
