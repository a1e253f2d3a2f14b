import { Alert, AppShell, Burger, Button, Group } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { useStatus } from "../api/queries";
import { t } from "../text";
import { Account } from "./Account";
import { Brand, Preferences } from "./Brand";
import { NamespaceSwitcher, Navigation } from "./Navigation";

function Banner(): ReactNode {
  const { data: status, isError } = useStatus();
  const banner = (title: string, text: string) => (
    <Alert
      color="red"
      variant="filled"
      icon={<TriangleAlert />}
      title={title}
      mb="md"
      pos="sticky"
      top={60}
      style={{ zIndex: 50 }}
    >
      {text}
    </Alert>
  );
  if (isError) {
    return banner(
      t("This node does not answer"),
      t("Your drafts are kept. This page goes on by itself when the node is back."),
    );
  } else if (status?.alarm) {
    return banner(
      t("The replicas differ"),
      t("This node has stopped serving. Run quorate status, then quorate resolve. Your drafts are kept."),
    );
  } else if (status?.serving === false) {
    const reason = status.reason ?? "";
    return banner(
      reason.startsWith("no quorum") ? t("No quorum") : t("This node is not serving"),
      t(
        "No config can be read or published here until a majority of the nodes is back. Your drafts are kept. ({reason})",
        { reason },
      ),
    );
  }
  return null;
}

export function Frame({ children }: { children: ReactNode }): ReactNode {
  const [isOpen, menu] = useDisclosure();
  return (
    <AppShell
      header={{ height: 52 }}
      navbar={{ width: 208, breakpoint: "sm", collapsed: { mobile: !isOpen } }}
      padding="lg"
    >
      <AppShell.Header>
        <Group h="100%" px="md" wrap="nowrap" gap="xs">
          <Button className="skip" onClick={() => document.querySelector("main")?.focus()}>
            {t("Skip to the content")}
          </Button>
          <Burger opened={isOpen} onClick={menu.toggle} hiddenFrom="sm" size="sm" aria-label={t("Menu")} />
          <Group w={202} visibleFrom="sm">
            <Brand />
          </Group>
          <NamespaceSwitcher />
          <Group gap={4} ml="auto" wrap="nowrap">
            <Preferences />
            <Account />
          </Group>
        </Group>
      </AppShell.Header>
      <AppShell.Navbar p="xs" onClick={menu.close} style={{ overflowY: "auto" }}>
        <Navigation />
      </AppShell.Navbar>
      <AppShell.Main tabIndex={-1}>
        <Banner />
        {children}
      </AppShell.Main>
    </AppShell>
  );
}
