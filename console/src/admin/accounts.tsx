/** What the pages of users, roles and tokens share. */

import { Alert } from "@mantine/core";
import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { allPages } from "../api/nacos";
import { useRights, useStatus } from "../api/queries";
import { t } from "../text";
import { Page } from "../ui/Page";
import type { Grant } from "./grants";

export const ADMIN_ROLE = "ROLE_ADMIN";

export interface Accounts {
  users: { username: string }[];
  assignments: { role: string; username: string }[];
  grants: (Grant & { role: string })[];
}

export async function readAccounts(): Promise<Accounts> {
  return {
    users: await allPages("auth/user/list"),
    assignments: await allPages("auth/role/list"),
    grants: await allPages("auth/permission/list"),
  };
}

export function useAccounts(): UseQueryResult<Accounts> {
  return useQuery({ queryKey: ["accounts"], queryFn: readAccounts });
}

export function AccountsPage({ children, actions, ...page }: Parameters<typeof Page>[0]): ReactNode {
  const [status, { admin }] = [useStatus().data, useRights({})];
  return (
    <Page {...page} actions={admin && actions}>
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
