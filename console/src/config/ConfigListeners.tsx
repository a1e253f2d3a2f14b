import { Anchor, Badge, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { useConfig, useListeners } from "../api/queries";
import { Unanswered } from "../releases/Rollout";
import { to } from "../state/address";
import { t } from "../text";
import { Md5 } from "../ui/bits";
import { Loaded } from "../ui/Loaded";
import { Empty } from "../ui/Page";
import { PagedRows } from "../ui/Rows";
import { Snippet } from "../ui/Snippet";
import type { TabProps } from "./tab";

export function ConfigListeners({ name, config }: TabProps): ReactNode {
  const [census, beta] = [useListeners(name), useConfig(name, "beta").data];
  const state = (md5: string) => {
    if (md5 === (config?.md5 ?? "")) return <Badge color="teal">{t("Current")}</Badge>;
    return md5 === beta?.md5 ? (
      <Badge color="yellow">{t("Beta")}</Badge>
    ) : (
      <Badge color="red">{t("Another content")}</Badge>
    );
  };
  const link = (address: string) => (
    <Anchor component={Link} to={to("/listeners", { namespace: name.namespace, address })}>
      {address}
    </Anchor>
  );
  return (
    <Loaded query={census}>
      {({ listenersStatus, unreachable }) => (
        <Stack>
          <Unanswered nodes={unreachable} />
          {Object.keys(listenersStatus).length === 0 ? (
            <Empty
              title={t("Nobody listens")}
              about={t(
                "A client appears here as soon as it listens to this config. Point one at this server:",
              )}
            >
              <Snippet name={name} />
            </Empty>
          ) : (
            <PagedRows
              rows={Object.entries(listenersStatus)}
              id={([address]) => address}
              text={(row) => row.join(" ")}
              columns={[
                { head: t("Address"), cell: ([address]) => link(address) },
                { head: t("State"), cell: ([, md5]) => state(md5) },
                { head: "MD5", cell: ([, md5]) => <Md5 md5={md5} /> },
              ]}
            />
          )}
        </Stack>
      )}
    </Loaded>
  );
}
