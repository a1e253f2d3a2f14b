"""Drives the official Python client; ../README.md describes the protocol."""

import json
import os
import sys
import threading

import nacos
from nacos.listener import SubscribeListener

HOST = "127.0.0.1"
# The client sends no beats unless it is given a period, and by default polls every 7 s.
BEAT_SECONDS = 5
POLL_SECONDS = 1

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
            return discover(client, op, *key, command.get("port"))


def discover(client, op, service, group, port):
    match op:
        case "register":
            return client.add_naming_instance(
                service, HOST, port, group_name=group, heartbeat_interval=BEAT_SECONDS
            )
        case "deregister":
            return client.remove_naming_instance(service, HOST, port, group_name=group)
        case "instances":
            found = client.list_naming_instance(service, group_name=group)
            return healthy_ports(found["hosts"])
        case "subscribe":
            subscribe(client, service, group)
            return True
        case _:
            raise ValueError(f"unknown op: {op}")


def subscribe(client, service, group):
    def on_event(_kind, _instance):
        # An event is about one instance, so the list comes from the client's cache.
        cached = client.subscribed_local_manager.get_local_instances(service)
        ports = healthy_ports(entry.instance for entry in cached.values())
        emit({"changed": {"dataId": service, "group": group, "content": ports}})

    listener = SubscribeListener(on_event, "driver")
    client.subscribe(listener, POLL_SECONDS, service_name=service, group_name=group)


def healthy_ports(instances):
    return sorted(instance["port"] for instance in instances if instance["healthy"])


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
