import {
  ActionIcon,
  Button,
  Group,
  Text,
  useComputedColorScheme,
  useMantineColorScheme,
} from "@mantine/core";
import { Moon, Sun } from "lucide-react";
import type { ReactNode } from "react";
import logo from "../logo.svg";
import { language, t } from "../text";

export function Brand(): ReactNode {
  return (
    <Group gap="xs" wrap="nowrap">
      <img src={logo} alt="" width={26} height={26} />
      <Text size="lg" fw={700}>
        quorate
      </Text>
    </Group>
  );
}

export function Preferences(): ReactNode {
  const { toggleColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const isDark = useComputedColorScheme() === "dark";
  const other = language.get() === "en" ? "zh-CN" : "en";
  return (
    <>
      <Button
        variant="subtle"
        color="gray"
        size="compact-sm"
        lang={other}
        onClick={() => language.set(other)}
      >
        {other === "en" ? "English" : "中文"}
      </Button>
      <ActionIcon
        variant="subtle"
        color="gray"
        aria-label={isDark ? t("Light theme") : t("Dark theme")}
        onClick={toggleColorScheme}
      >
        {isDark ? <Sun size={18} /> : <Moon size={18} />}
      </ActionIcon>
    </>
  );
}
