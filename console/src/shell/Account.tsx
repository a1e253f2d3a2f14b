import { Button, Menu, Text } from "@mantine/core";
import { UserRound } from "lucide-react";
import { useState, type ReactNode } from "react";
import { PasswordDialog } from "../admin/Users";
import { api } from "../api/client";
import { useStatus } from "../api/queries";
import { drafts } from "../state/drafts";
import { session } from "../state/session";
import { useStore } from "../state/store";
import { t } from "../text";
import { Lines } from "../ui/bits";
import { Dialog } from "../ui/Dialog";

/** The browser forgets the token at once, whether or not the server can void it. */
function logOut(): void {
  const token = session.get()?.token;
  if (token) {
    const request = { headers: { Authorization: `Bearer ${token}` }, keepalive: true };
    api.POST("/quorate/v1/logout", request).catch(() => undefined);
  }
  drafts.set({});
  session.set(null);
}

export function Account(): ReactNode {
  const [login, pending, status] = [useStore(session), Object.keys(useStore(drafts)), useStatus().data];
  const [dialog, setDialog] = useState<"password" | "leave">();
  const close = () => setDialog(undefined);
  if (!login || !status?.auth) return null;
  return (
    <>
      <Menu position="bottom-end">
        <Menu.Target>
          <Button
            variant="subtle"
            color="gray"
            size="compact-sm"
            maw="12rem"
            leftSection={<UserRound size={16} />}
          >
            {login.user}
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Item onClick={() => setDialog("password")}>{t("Change password")}</Menu.Item>
          <Menu.Item onClick={() => (pending.length > 0 ? setDialog("leave") : logOut())}>
            {t("Log out")}
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      {dialog === "password" && <PasswordDialog username={login.user} close={close} />}
      {dialog === "leave" && (
        <Dialog
          title={t("Log out")}
          action={t("Discard and log out")}
          isDestructive
          close={close}
          run={() => Promise.resolve(logOut())}
        >
          <Text>{t("These drafts have not been published, and will be lost:")}</Text>
          <Lines>{pending.join("\n")}</Lines>
        </Dialog>
      )}
    </>
  );
}
