import { Badge, Group, Paper, Text, Timeline } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api, data, type Schemas } from "../api/client";
import { demand } from "../api/queries";
import { useAddress } from "../state/address";
import { t } from "../text";
import { ChangeBadges, ConfigLink, Older, pathOf, ReleaseLink, When } from "../ui/bits";
import { SearchBox, useFilter } from "../ui/Filter";
import { Loaded } from "../ui/Loaded";
import { Empty, Page } from "../ui/Page";

const CHANGES_SHOWN = 5;

function item({
  revision,
  message,
  undoes,
  user,
  address,
  at,
  changes,
  changeCount,
}: Schemas["Release"]): ReactNode {
  return (
    <Timeline.Item key={revision}>
      <Group gap="xs" fz="sm" fw={600}>
        <ReleaseLink revision={revision} />
        {undoes != null && (
          <Badge color="gray">{t("Rolls back revision {revision}", { revision: String(undoes) })}</Badge>
        )}
        <Text fw={500}>{message}</Text>
        <Text size="xs" c="dimmed" ml="auto">
          {user ?? address} · <When at={at} />
        </Text>
      </Group>
      {changes.slice(0, CHANGES_SHOWN).map((change) => (
        <Group key={`${pathOf(change)} ${change.variant}`} gap="xs" fz="sm" mt={4}>
          <ConfigLink name={change} tab="history" />
          <ChangeBadges {...change} />
        </Group>
      ))}
      {changeCount > CHANGES_SHOWN && (
        <Text c="dimmed">{t("and {n} more", { n: changeCount - CHANGES_SHOWN })}</Text>
      )}
    </Timeline.Item>
  );
}

export function Releases(): ReactNode {
  const { namespace, get } = useAddress();
  const search = useFilter("search");
  const query = { namespace, search, before: Number(get("before")) || undefined, limit: 30 };
  const found = useQuery({
    queryKey: ["releases", query],
    queryFn: async ({ signal }) => {
      const page = await data(api.GET("/quorate/v1/releases", { params: { query }, signal }));
      if (page.releases.length === 0) await demand("mayReadConfigs", namespace);
      return page;
    },
    placeholderData: keepPreviousData,
  });
  return (
    <Page
      title={t("History")}
      about={t("Every release in {namespace}, newest first. Open one to see its changes or roll it back.", {
        namespace,
      })}
    >
      <SearchBox label={t("Message, user or config")} />
      <Loaded query={found}>
        {({ releases, next }) => (
          <>
            {releases.length === 0 ? (
              <Empty
                title={search ? t("Nothing matches") : t("No history yet")}
                about={t("Every publish and delete appears here, with its author and message.")}
              />
            ) : (
              <Paper p="lg">
                <Timeline bulletSize={12} lineWidth={2}>
                  {releases.map(item)}
                </Timeline>
              </Paper>
            )}
            <Older next={next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
