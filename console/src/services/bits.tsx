/** Small things that several views of a service show. */

import { Badge, Code, Group, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { t } from "../text";
import type { Instance } from "./queries";

/** More metadata than this is folded away. Dubbo's would fill the page. */
const UNFOLDED_CHARS_MAX = 160;

export function addressOf({ ip, port }: Pick<Instance, "ip" | "port">): string {
  return ip.includes(":") && !ip.startsWith("[") ? `[${ip}]:${port}` : `${ip}:${port}`;
}

/** Two clusters of a service may have the same address. */
export function labelOf(instance: Instance): string {
  return `${addressOf(instance)} (${instance.cluster})`;
}

export function Overridden(): ReactNode {
  return <Badge color="yellow">{t("Overridden")}</Badge>;
}

export function Metadata({
  metadata,
  overridden = [],
}: Pick<Instance, "metadata"> & { overridden?: string[] }): ReactNode {
  const entries = Object.entries(metadata);
  const isOverridden = ([key]: [string, string]) => overridden.includes(`metadata.${key}`);
  const list = (
    <Stack gap={4} miw="10rem">
      {entries.map((entry) => (
        <Group key={entry[0]} gap={4}>
          <Code>{entry.join("=")}</Code>
          {isOverridden(entry) && <Overridden />}
        </Group>
      ))}
    </Stack>
  );
  if (entries.flat().join("").length <= UNFOLDED_CHARS_MAX) return list;
  return (
    <details>
      <summary style={{ minWidth: "10rem", cursor: "pointer" }}>
        {t("{n:key|keys}", { n: entries.length })} {entries.some(isOverridden) && <Overridden />}
      </summary>
      {list}
    </details>
  );
}
