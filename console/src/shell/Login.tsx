import { Alert, Button, Center, Group, Modal, Paper, Stack, Text, TextInput, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { statusOf } from "../api/http";
import { logIn } from "../api/nacos";
import { session } from "../state/session";
import { t } from "../text";
import { Trouble } from "../ui/Trouble";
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
        login.mutate();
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
        <TextInput
          label={t("Password")}
          type="password"
          required
          withAsterisk={false}
          autoComplete="current-password"
          data-autofocus
          value={password}
          onChange={(event) => setPassword(event.target.value)}
        />
        {statusOf(login.error) === 403 ? (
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
  return (
    <Center component="main" mih="100vh" p="md">
      <Stack w="24rem">
        <Group gap={4}>
          <Brand />
          <span style={{ flex: 1 }} />
          <Preferences />
        </Group>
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

/** Over the page, which stays as it is. */
export function LoginAgain(): ReactNode {
  return (
    <Modal
      opened
      onClose={() => undefined}
      withCloseButton={false}
      title={t("Your login has ended")}
      zIndex={400}
      overlayProps={{ blur: 6 }}
      styles={{ title: { fontWeight: 650 } }}
    >
      <Text mb="md">{t("Log in, then try again. Nothing you typed is lost.")}</Text>
      <LoginForm />
    </Modal>
  );
}
