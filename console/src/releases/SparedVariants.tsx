import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { t } from "../text";
import { variantLabel } from "../ui/bits";

/** Beside a change of the main content. */
export function SparedVariants({ variants }: { variants: string[] }): ReactNode {
  const names = variants.map(variantLabel).join(", ");
  return (
    names && (
      <Text>
        {t("These variants stay as they are, and their clients do not get this: {names}", { names })}
      </Text>
    )
  );
}
