import { Badge, Box, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { t } from "../text";
import { When } from "../ui/bits";
import { Loaded } from "../ui/Loaded";
import { Empty } from "../ui/Page";
import { PagedRows } from "../ui/Rows";
import { addressOf } from "./bits";
import { useTimeline, type ServiceName } from "./queries";

function badge(event: string): ReactNode {
  const looks: Record<string, [string, string]> = {
    registered: [t("Registered"), "teal"],
    updated: [t("Updated"), "gray"],
    removed: [t("Removed"), "gray"],
    healthy: [t("Healthy"), "teal"],
    unhealthy: [t("Unhealthy"), "red"],
    overridden: [t("Overridden"), "yellow"],
  };
  const [label, color] = looks[event] ?? [event, "gray"];
  return <Badge color={color}>{label}</Badge>;
}

export function Timeline({ name }: { name: ServiceName }): ReactNode {
  const about = t("The latest events, newest first. Each node keeps them in memory until it restarts.");
  return (
    <Loaded query={useTimeline(name)}>
      {(events) =>
        events.length === 0 ? (
          <Empty title={t("No recent events")} about={about} />
        ) : (
          <Stack>
            <Text c="dimmed">{about}</Text>
            <PagedRows
              rows={events}
              text={(it) => [addressOf(it), it.cluster, it.event, it.reason].join(" ")}
              columns={[
                { head: t("Time"), isTight: true, cell: (it) => <When at={it.at} /> },
                { head: t("Address"), isTight: true, cell: (it) => addressOf(it) },
                { head: t("Cluster"), isTight: true, cell: (it) => it.cluster },
                { head: t("Event"), isTight: true, cell: (it) => badge(it.event) },
                { head: t("Reason"), cell: (it) => <Box miw="12rem">{it.reason}</Box> },
              ]}
            />
          </Stack>
        )
      }
    </Loaded>
  );
}
