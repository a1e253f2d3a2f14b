"""Drives the official Python client for gRPC; ../README.md describes the protocol."""

import asyncio
import json
import os
import sys
from typing import Any

from v2.nacos import (
    ClientConfig,
    ConfigParam,
    DeregisterInstanceParam,
    Instance,
    ListInstanceParam,
    NacosConfigService,
    NacosNamingService,
    RegisterInstanceParam,
    SubscribeServiceParam,
)


def emit(message: dict[str, Any]) -> None:
    print(json.dumps(message, ensure_ascii=False), file=sys.__stdout__, flush=True)


async def on_change(_namespace: str, group: str, data_id: str, content: str) -> None:
    emit({"changed": {"dataId": data_id, "group": group, "content": content or None}})


def healthy_ports(instances: list[Instance]) -> list[int]:
    return sorted(instance.port for instance in instances if instance.healthy)


class Driver:
    def __init__(self, settings: ClientConfig, config: NacosConfigService) -> None:
        self.settings = settings
        self.config = config
        self.naming: NacosNamingService | None = None

    async def execute(self, command: dict[str, Any]) -> Any:
        data_id, group = command["dataId"], command["group"]
        param = ConfigParam(data_id=data_id, group=group)
        match command["op"]:
            case "publish":
                param.content = command["content"]
                param.type = command.get("type") or ""
                param.cas_md5 = command.get("casMd5") or ""
                return await self.config.publish_config(param)
            case "get":
                # The empty string is this client's word for "no such config".
                return await self.config.get_config(param) or None
            case "delete":
                return await self.config.remove_config(param)
            case "listen":
                await self.config.add_listener(data_id, group, on_change)
                return True
            case "unlisten":
                await self.config.remove_listener(data_id, group, on_change)
                return True
            case op:
                return await self.discover(op, data_id, group, command.get("port", 0))

    async def discover(self, op: str, service: str, group: str, port: int) -> Any:
        async def on_list(instances: list[Instance]) -> None:
            ports = healthy_ports(instances)
            emit({"changed": {"dataId": service, "group": group, "content": ports}})

        if self.naming is None:
            self.naming = await NacosNamingService.create_naming_service(self.settings)
        name = {"service_name": service, "group_name": group}
        address = {"ip": "127.0.0.1", "port": port}
        match op:
            case "register":
                param = RegisterInstanceParam(**name, **address)
                return await self.naming.register_instance(param)
            case "deregister":
                param = DeregisterInstanceParam(**name, **address)
                return await self.naming.deregister_instance(param)
            case "instances":
                param = ListInstanceParam(**name, subscribe=False, healthy_only=None)
                return healthy_ports(await self.naming.list_instances(param))
            case "subscribe":
                param = SubscribeServiceParam(**name, subscribe_callback=on_list)
                await self.naming.subscribe(param)
                return True
            case _:
                raise ValueError(f"unknown op: {op}")


async def main(servers: str, namespace: str, username: str, password: str) -> None:
    # Only protocol lines may reach stdout, whatever a library prints.
    sys.stdout = sys.stderr

    settings = ClientConfig(
        servers, namespace_id=namespace, username=username, password=password
    )
    settings.set_cache_dir("cache").set_log_dir("log")
    driver = Driver(settings, await NacosConfigService.create_config_service(settings))
    while line := await asyncio.to_thread(sys.stdin.readline):
        try:
            emit({"ok": await driver.execute(json.loads(line))})
        except Exception as error:  # noqa: BLE001 - every command gets a reply
            emit({"error": f"{type(error).__name__}: {error}"})

    # An orderly exit would wait for the client's background tasks.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
