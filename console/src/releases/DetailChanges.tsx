import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { DETAILS, type Fields } from "../state/drafts";
import { t } from "../text";

/** What a diff of the contents does not show. */
export function DetailChanges({ before, after }: { before: Fields | null; after: Fields }): ReactNode {
  const labels = { type: t("Type"), description: t("Description"), appName: t("App"), tags: t("Tags") };
  return DETAILS.filter((detail) => after[detail] !== (before?.[detail] ?? "")).map((detail) => (
    <Text key={detail}>
      {labels[detail]}:{" "}
      {before?.[detail] && (
        <>
          <del>{before[detail]}</del> →{" "}
        </>
      )}
      {after[detail] || t("Nothing")}
    </Text>
  ));
}
