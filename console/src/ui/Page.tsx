import { Group, Paper, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { Breakable } from "./bits";

interface Props {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({ title, about, actions, children }: Props): ReactNode {
  useDocumentTitle(`${title} · quorate`);
  return (
    <Stack maw="90rem" mx="auto">
      <Group justify="space-between" align="flex-start">
        <div style={{ flex: "1 1 20rem", minWidth: 0 }}>
          <Title>
            <Breakable>{title}</Breakable>
          </Title>
          <Text c="dimmed" component="div" className="about">
            {about}
          </Text>
        </div>
        <Group gap="xs">{actions}</Group>
      </Group>
      {children}
    </Stack>
  );
}

/** In place of a list that has nothing in it. */
export function Empty({ title, about, actions, children }: Props): ReactNode {
  return (
    <Paper p="xl">
      <Stack align="center" gap="sm" maw="46rem" mx="auto">
        <Title order={2}>{title}</Title>
        <Text c="dimmed" ta="center">
          {about}
        </Text>
        {actions && <Group gap="xs">{actions}</Group>}
        {children}
      </Stack>
    </Paper>
  );
}
