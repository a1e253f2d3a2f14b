import { Tabs } from "@mantine/core";
import type { ReactNode } from "react";
import type { Name, Schemas } from "../api/client";
import { useStatus } from "../api/queries";
import { DEFAULT_NAMESPACE } from "../state/address";
import { t } from "../text";
import { Lines } from "./bits";

function snippets({ namespace, group, dataId }: Name, status: Schemas["Status"]): Record<string, string> {
  // A lone node knows itself by a name that only its own host may understand.
  const nodes = status.members.length > 1 ? status.members.map((it) => it.node) : [location.host];
  const servers = nodes.map((node) => (location.protocol === "https:" ? `https://${node}` : node)).join();
  const quoted = (text: string) => JSON.stringify(text);
  const settings = Object.entries({
    "server-addr": servers,
    namespace: namespace !== DEFAULT_NAMESPACE && namespace,
    "context-path": status.context_path !== "/nacos" && (status.context_path || "/"),
    username: status.auth && "USER",
    password: status.auth && "PASSWORD",
  }).filter((setting): setting is [string, string] => setting[1] !== false);
  const camel = (name: string) => name.replace(/-(.)/, (_, letter: string) => letter.toUpperCase());
  const query = new URLSearchParams({ dataId, group, tenant: namespace }).toString();
  return {
    "Spring Boot": [
      `spring.config.import: ${quoted(`nacos:${dataId}?group=${group}`)}`,
      "spring.cloud.nacos.config:",
      ...settings.map(([name, value]) => `  ${name}: ${quoted(value)}`),
    ].join("\n"),
    Java: [
      "var properties = new Properties();",
      ...settings.map(([name, value]) => `properties.put(${quoted(camel(name))}, ${quoted(value)});`),
      "var client = NacosFactory.createConfigService(properties);",
      `var content = client.getConfig(${quoted(dataId)}, ${quoted(group)}, 3000);`,
    ].join("\n"),
    curl: `curl ${status.auth ? "--user USER " : ""}'${location.origin}${status.context_path}/v1/cs/configs?${query}'`,
  };
}

/** How a client reads that config from this server. */
export function Snippet({ name }: { name: Name }): ReactNode {
  const status = useStatus().data;
  if (!status) return null;
  const all = Object.entries(snippets(name, status));
  return (
    <Tabs defaultValue="0" w="100%">
      <Tabs.List aria-label={t("Client")} mb="xs">
        {all.map(([client], position) => (
          <Tabs.Tab key={client} value={String(position)}>
            {client}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {all.map(([client, code], position) => (
        <Tabs.Panel key={client} value={String(position)}>
          <Lines>{code}</Lines>
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}
