import { Badge, Group, TagsInput, Text, TextInput } from "@mantine/core";
import { useState, type ReactNode } from "react";
import { api } from "../api/client";
import { logIn, nacos } from "../api/nacos";
import { useStatus } from "../api/queries";
import { session } from "../state/session";
import { t } from "../text";
import { Dialog, Opener, RowOpener, type Closable, type Field } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { PagedRows } from "../ui/Rows";
import { AccountsPage, ADMIN_ROLE, useAccounts, type Accounts } from "./accounts";

function PasswordField({ label }: { label: string }): ReactNode {
  return <TextInput name="password" type="password" label={label} autoComplete="new-password" required />;
}

export function PasswordDialog({ username, close }: Closable & { username: string }): ReactNode {
  const isOwn = useStatus().data?.auth && username === session.get()?.user;
  const save = async (field: Field) => {
    const newPassword = field("password");
    await nacos("PUT", "auth/user", { username, newPassword, oldPassword: field("oldPassword") });
    if (isOwn) session.set({ user: username, token: await logIn(username, newPassword) });
  };
  return (
    <Dialog
      title={t("Change the password of {name}", { name: username })}
      action={t("Save")}
      run={save}
      close={close}
    >
      <Text>{t("All other logins of this user end at once, those of applications too.")}</Text>
      {isOwn && (
        <TextInput
          name="oldPassword"
          type="password"
          label={t("Present password")}
          autoComplete="current-password"
          required
        />
      )}
      <PasswordField label={t("New password")} />
    </Dialog>
  );
}

function rolesOf({ assignments }: Accounts, username: string): string[] {
  return assignments.filter((it) => it.username === username).map((it) => it.role);
}

function assign(username: string, role: string, isGiven: boolean): Promise<unknown> {
  if (role !== ADMIN_ROLE) return nacos(isGiven ? "POST" : "DELETE", "auth/role", { username, role });
  const options = { params: { path: { name: username } } };
  return isGiven
    ? api.PUT("/quorate/v1/admins/{name}", options)
    : api.DELETE("/quorate/v1/admins/{name}", options);
}

function RolesDialog({ username, close }: Closable & { username: string }): ReactNode {
  const { data: accounts, refetch } = useAccounts();
  const had = accounts ? rolesOf(accounts, username) : [];
  const [shown] = useState(had);
  const [roles, setRoles] = useState(had);
  const known = [...(accounts?.assignments ?? []), ...(accounts?.grants ?? [])].map((it) => it.role);
  const save = async () => {
    try {
      for (const role of roles.filter((it) => !had.includes(it))) await assign(username, role, true);
      for (const role of had.filter((it) => shown.includes(it) && !roles.includes(it)))
        await assign(username, role, false);
    } finally {
      // After a failure, another try goes on from what has been done.
      await refetch();
    }
  };
  return (
    <Dialog title={t("Roles of {name}", { name: username })} action={t("Save")} run={save} close={close}>
      <TagsInput
        label={t("Roles")}
        description={t("Choose roles, or type a new one. ROLE_ADMIN may do everything.")}
        data={[...new Set(known)]}
        limit={50}
        value={roles}
        onChange={setRoles}
        mb="6rem"
        comboboxProps={{ withinPortal: false }}
        maxDropdownHeight="6rem"
      />
    </Dialog>
  );
}

function actions({ username }: { username: string }): ReactNode {
  return (
    <>
      <RowOpener label={t("Roles")} about={username}>
        {(close) => <RolesDialog username={username} close={close} />}
      </RowOpener>
      <RowOpener label={t("Password")} about={username}>
        {(close) => <PasswordDialog username={username} close={close} />}
      </RowOpener>
      <RowOpener label={t("Delete")} about={username}>
        {(close) => (
          <Dialog
            title={t("Delete the user {name}", { name: username })}
            action={t("Delete")}
            isDestructive
            run={() => nacos("DELETE", "auth/user", { username })}
            close={close}
          >
            <Text>{t("Whatever uses {name} is refused from its next request on.", { name: username })}</Text>
          </Dialog>
        )}
      </RowOpener>
    </>
  );
}

export function Users(): ReactNode {
  const query = useAccounts();
  const add = (field: Field) =>
    nacos("POST", "auth/user", { username: field("username"), password: field("password") });
  const create = (
    <Opener label={t("New user")} variant="filled">
      {(close) => (
        <Dialog title={t("New user")} action={t("Create")} run={add} close={close}>
          <TextInput name="username" label={t("User name")} autoComplete="off" required data-autofocus />
          <PasswordField label={t("Password")} />
        </Dialog>
      )}
    </Opener>
  );
  const badges = (roles: string[]) => (
    <Group gap={4}>
      {roles.map((role) => (
        <Badge key={role} color={role === ADMIN_ROLE ? "indigo" : "gray"}>
          {role}
        </Badge>
      ))}
      {roles.length === 0 && <Text c="dimmed">{t("None, so it may do nothing")}</Text>}
    </Group>
  );
  return (
    <AccountsPage
      title={t("Users")}
      about={t("People and applications. A user has roles, and a role has grants.")}
      actions={create}
    >
      <Loaded query={query}>
        {(accounts) => (
          <PagedRows
            rows={accounts.users}
            id={(it) => it.username}
            columns={[
              { head: t("User name"), cell: (it) => it.username },
              { head: t("Roles"), cell: (it) => badges(rolesOf(accounts, it.username)) },
              { cell: actions },
            ]}
          />
        )}
      </Loaded>
    </AccountsPage>
  );
}
