import { Alert, Box, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { t } from "../text";
import { Loaded } from "../ui/Loaded";
import { Empty } from "../ui/Page";
import { PagedRows } from "../ui/Rows";
import { useSubscribers, type ServiceName } from "./queries";

export function Subscribers({ name }: { name: ServiceName }): ReactNode {
  return (
    <Loaded query={useSubscribers(name)}>
      {({ subscribers, unanswered }) => (
        <Stack>
          {unanswered.length > 0 && (
            <Alert color="yellow">
              {t("{nodes} did not answer, so the subscribers there are missing.", {
                nodes: unanswered.join(", "),
              })}
            </Alert>
          )}
          {subscribers.length === 0 && unanswered.length === 0 && (
            <Empty
              title={t("Nobody subscribes")}
              about={t(
                "A client appears here as soon as it subscribes over gRPC. Clients that poll over HTTP are not listed.",
              )}
            />
          )}
          {subscribers.length > 0 && (
            <PagedRows
              rows={subscribers}
              text={(it) => [it.address, it.app, it.client, it.clusters].join(" ")}
              columns={[
                { head: t("Address"), isTight: true, cell: (it) => it.address },
                { head: t("App"), cell: (it) => <Box miw="6rem">{it.app}</Box> },
                { head: t("Client"), cell: (it) => <Box miw="8rem">{it.client}</Box> },
                { head: t("Clusters"), cell: (it) => it.clusters || t("All") },
              ]}
            />
          )}
        </Stack>
      )}
    </Loaded>
  );
}
