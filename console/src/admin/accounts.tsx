/** What the pages of users, roles and tokens share. */

import { Group, NativeSelect, TextInput } from "@mantine/core";
import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { allPages } from "../api/nacos";
import { useStatus } from "../api/queries";
import { useAddress } from "../state/address";
import { t } from "../text";
import { Empty, Page } from "../ui/Page";

export const ADMIN_ROLE = "ROLE_ADMIN";

export interface Grant {
  resource: string;
  action: string;
}

export interface Accounts {
  users: { username: string }[];
  assignments: { role: string; username: string }[];
  grants: (Grant & { role: string })[];
}

export function useAccounts(): UseQueryResult<Accounts> {
  return useQuery({
    queryKey: ["accounts"],
    queryFn: async () => ({
      users: await allPages<Accounts["users"][0]>("auth/user/list"),
      assignments: await allPages<Accounts["assignments"][0]>("auth/role/list"),
      grants: await allPages<Accounts["grants"][0]>("auth/permission/list"),
    }),
    enabled: useStatus().data?.auth,
  });
}

export function AccountsPage(props: Parameters<typeof Page>[0]): ReactNode {
  if (useStatus().data?.auth) return <Page {...props} />;
  return (
    <Page title={props.title}>
      <Empty
        title={t("Logins are off")}
        about={t(
          "Anybody who can reach this server may do everything. Start every node with QUORATE_AUTH=true to have users, roles and tokens.",
        )}
      />
    </Page>
  );
}

function actionLabels(): Record<string, string> {
  return { r: t("Read"), rw: t("Read and write"), w: t("Write only") };
}

export function spell({ resource, action }: Grant): string {
  return `${resource} · ${actionLabels()[action]}`;
}

export function GrantFields({ isRequired }: { isRequired: boolean }): ReactNode {
  const { namespace } = useAddress();
  return (
    <Group align="flex-end" gap="xs" wrap="nowrap">
      <TextInput
        name="resource"
        label={t("Resource")}
        description={t("namespace:group:config/dataId, with * for any text")}
        defaultValue={isRequired ? `${namespace}:*:*` : ""}
        required={isRequired}
        flex={1}
      />
      <NativeSelect
        name="action"
        label={t("May")}
        data={Object.entries(actionLabels()).map(([value, label]) => ({ value, label }))}
      />
    </Group>
  );
}
