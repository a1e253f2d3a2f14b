import { TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { t } from "../text";

export function MessageField(): ReactNode {
  return (
    <TextInput
      name="message"
      label={t("Message")}
      placeholder={t("What changes, and why")}
      maxLength={4096}
      autoComplete="off"
      data-autofocus
    />
  );
}
