import type { ReactNode } from "react";
import { t } from "../text";
import { checks } from "../ui/checks";
import { CheckedInput } from "../ui/fields";

export function MessageField(): ReactNode {
  return (
    <CheckedInput
      name="message"
      label={t("Message")}
      placeholder={t("What changes, and why")}
      check={checks.message}
      autoComplete="off"
    />
  );
}
