/** What the pages of users, roles and tokens share. */

import { Alert, Autocomplete, Group, NativeSelect, Text } from "@mantine/core";
import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { allPages } from "../api/nacos";
import { useStatus } from "../api/queries";
import { useAddress } from "../state/address";
import { t } from "../text";
import { Page } from "../ui/Page";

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
  });
}

export function AccountsPage({ children, ...page }: Parameters<typeof Page>[0]): ReactNode {
  const status = useStatus().data;
  return (
    <Page {...page}>
      {!status?.auth && (
        <Alert color="yellow" title={t("Logins are off")}>
          {t(
            "Anybody who can reach this server may do everything. Prepare users, roles and tokens here, then run quorate auth enable. Admins can be made only after that.",
          )}
        </Alert>
      )}
      {children}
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
  const offers: Record<string, string> = {
    [`${namespace}:*:*`]: t("All configs and services"),
    [`${namespace}:*:config/*`]: t("All configs"),
    [`${namespace}:*:naming/*`]: t("All services"),
  };
  return (
    <Group align="flex-end" gap="xs">
      <Autocomplete
        name="resource"
        label={t("Resource")}
        description={t(
          "namespace:group:config/dataId or namespace:group:naming/service, with * for any text. namespace:group:* covers both.",
        )}
        defaultValue={isRequired ? `${namespace}:*:*` : ""}
        required={isRequired}
        flex="1 1 16rem"
        data={Object.keys(offers)}
        // The offers are alternatives, so one that is in the field does not hide the others.
        filter={({ options, search }) =>
          options.filter((it) => search in offers || ("value" in it && it.value.startsWith(search)))
        }
        renderOption={({ option }) => (
          <div>
            {option.value}
            <Text size="xs">{offers[option.value]}</Text>
          </div>
        )}
      />
      <NativeSelect
        name="action"
        label={t("May")}
        data={Object.entries(actionLabels()).map(([value, label]) => ({ value, label }))}
      />
    </Group>
  );
}
