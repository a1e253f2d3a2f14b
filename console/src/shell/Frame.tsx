import { AppShell, Burger, Button, Group } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import type { ReactNode } from "react";
import { t } from "../text";
import { Account } from "./Account";
import { Banner } from "./Banner";
import { Brand, Preferences } from "./Brand";
import { NamespaceSwitcher, Navigation } from "./Navigation";

export function Frame({ children }: { children: ReactNode }): ReactNode {
  const [isOpen, menu] = useDisclosure();
  return (
    <AppShell
      header={{ height: 52 }}
      navbar={{ width: 208, breakpoint: "sm", collapsed: { mobile: !isOpen } }}
      padding="lg"
      transitionDuration={0}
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
