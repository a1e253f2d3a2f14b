import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { logIn, nacos } from "../api/nacos";
import { useStatus } from "../api/queries";
import { session } from "../state/session";
import { t } from "../text";
import { Dialog, type Closable, type Field } from "../ui/Dialog";
import { PasswordField } from "../ui/fields";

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
      done={t("The password of {name} is changed.", { name: username })}
      run={save}
      close={close}
    >
      <Text>{t("All other logins of this user end at once, those of applications too.")}</Text>
      {isOwn && (
        <PasswordField name="oldPassword" label={t("Present password")} autoComplete="current-password" />
      )}
      <PasswordField name="password" label={t("New password")} autoComplete="new-password" />
    </Dialog>
  );
}
