import { Alert, Button, Center, Group, Modal, Paper, Stack, Text, TextInput, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { codeOf } from "../api/http";
import { logIn } from "../api/nacos";
import { useStatus } from "../api/queries";
import { Nodes } from "../cluster/Nodes";
import { session } from "../state/session";
import { t } from "../text";
import { PasswordField } from "../ui/fields";
import { Trouble } from "../ui/Trouble";
import { Banner } from "./Banner";
import { Brand, Preferences } from "./Brand";

function LoginForm(): ReactNode {
  const [known] = useState(session.get()?.user);
  const [name, setName] = useState(known ?? "");
  const [password, setPassword] = useState("");
  const login = useMutation({
    mutationFn: () => logIn(name.trim(), password),
    onSuccess: (token) => session.set({ user: name.trim(), token }),
  });
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!login.isPending) login.mutate();
      }}
    >
      <Stack>
        <TextInput
          label={t("User name")}
          required
          withAsterisk={false}
          autoComplete="username"
          autoFocus={!known}
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
        <PasswordField
          label={t("Password")}
          withAsterisk={false}
          autoComplete="current-password"
          data-autofocus
          value={password}
          onChange={(event) => setPassword(event.target.value)}
        />
        {codeOf(login.error) === "wrong-password" ? (
          <Alert color="red" title={t("The name or the password is wrong")}>
            {t("Try again, or ask an admin to set a new password.")}
          </Alert>
        ) : (
          <Trouble error={login.error} />
        )}
        <Button type="submit" loading={login.isPending}>
          {t("Log in")}
        </Button>
      </Stack>
    </form>
  );
}

export function LoginPage(): ReactNode {
  useDocumentTitle(`${t("Log in")} · quorate`);
  const { data: status, isError } = useStatus();
  return (
    <Center component="main" mih="100vh" p="md">
      <Stack w="24rem" maw="100%">
        <Group gap={4}>
          <Brand />
          <span style={{ flex: 1 }} />
          <Preferences />
        </Group>
        {/* Without a quorum there may be no login, and that is when people need to see the nodes. */}
        <Banner />
        {status?.serving === false && <Nodes nodes={status.members} isStale={isError} columns={1} />}
        <Paper p="xl" shadow="sm">
          <Title mb="md">{t("Log in")}</Title>
          <LoginForm />
        </Paper>
        <Text size="xs" c="dimmed" ta="center" style={{ textWrap: "balance" }}>
          {t("The first admin is nacos. If its password is lost, run quorate reset-admin.")}
        </Text>
      </Stack>
    </Center>
  );
}

/** It hides the page, which stays as it is. */
export function LoginAgain(): ReactNode {
  return (
    <Modal
      opened
      onClose={() => undefined}
      withCloseButton={false}
      title={t("Your login has ended")}
      zIndex={400}
      overlayProps={{ bg: "var(--canvas)" }}
    >
      <Banner />
      <Text mb="md">{t("Log in, then try again. Nothing you typed is lost.")}</Text>
      <LoginForm />
    </Modal>
  );
}
