import { Code, Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { nacos } from "../api/nacos";
import { t } from "../text";
import { Lines } from "../ui/bits";
import { Dialog, RowOpener, type Field } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { PagedRows } from "../ui/Rows";
import {
  AccountsPage,
  ADMIN_ROLE,
  GrantFields,
  spell,
  useAccounts,
  type Accounts,
  type Grant,
} from "./accounts";

interface Role {
  role: string;
  users: string[];
  grants: Grant[];
}

function rolesOf({ assignments, grants }: Accounts): Role[] {
  const roles = new Map(
    [...assignments, ...grants].map(({ role }): [string, Role] => [role, { role, users: [], grants: [] }]),
  );
  assignments.forEach(({ role, username }) => roles.get(role)?.users.push(username));
  grants.forEach(({ role, resource, action }) => roles.get(role)?.grants.push({ resource, action }));
  return [...roles.values()];
}

function grantList({ role, grants }: Role): ReactNode {
  if (role === ADMIN_ROLE) return t("Everything");
  return (
    <Stack gap={4}>
      {grants.map((grant) => (
        <Group key={spell(grant)} gap="xs">
          <Code>{spell(grant)}</Code>
          <RowOpener label={t("Revoke")} about={spell(grant)}>
            {(close) => (
              <Dialog
                title={t("Revoke a grant of {name}", { name: role })}
                action={t("Revoke")}
                isDestructive
                run={() => nacos("DELETE", "auth/permission", { role, ...grant })}
                close={close}
              >
                <Lines>{spell(grant)}</Lines>
              </Dialog>
            )}
          </RowOpener>
        </Group>
      ))}
      {grants.length === 0 && <Text c="dimmed">{t("None, so it may do nothing")}</Text>}
    </Stack>
  );
}

function actions({ role, users, grants }: Role): ReactNode {
  if (role === ADMIN_ROLE) return null;
  const grant = (field: Field) =>
    nacos("POST", "auth/permission", { role, resource: field("resource"), action: field("action") });
  return (
    <>
      <RowOpener label={t("Add a grant")} about={role}>
        {(close) => (
          <Dialog
            title={t("New grant for {name}", { name: role })}
            action={t("Grant")}
            run={grant}
            close={close}
          >
            <GrantFields isRequired />
          </Dialog>
        )}
      </RowOpener>
      <RowOpener label={t("Delete")} about={role}>
        {(close) => (
          <Dialog
            title={t("Delete the role {name}", { name: role })}
            action={t("Delete")}
            isDestructive
            run={() => nacos("DELETE", "auth/role", { role })}
            close={close}
          >
            <Text>
              {t("It is taken from {n:user|users}, and its grants are deleted:", { n: users.length })}
            </Text>
            <Lines>{[...users, ...grants.map(spell)].join("\n")}</Lines>
          </Dialog>
        )}
      </RowOpener>
    </>
  );
}

export function Roles(): ReactNode {
  return (
    <AccountsPage
      title={t("Roles")}
      about={t(
        "A role appears here once it has been given to a user. Its grants say which configs and services that user may read or write.",
      )}
    >
      <Loaded query={useAccounts()}>
        {(accounts) => (
          <PagedRows
            rows={rolesOf(accounts)}
            id={(it) => it.role}
            columns={[
              { head: t("Role"), cell: (it) => it.role },
              { head: t("Users"), cell: (it) => it.users.join(", ") },
              { head: t("Grants"), cell: grantList },
              { cell: actions },
            ]}
          />
        )}
      </Loaded>
    </AccountsPage>
  );
}
