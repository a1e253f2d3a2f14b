import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { differingDetails, type Detail, type Fields } from "../state/drafts";
import { t } from "../text";

export function labelOf(detail: Detail): string {
  return { type: t("Type"), description: t("Description"), appName: t("App"), tags: t("Tags") }[detail];
}

/** What a diff of the contents does not show. */
export function DetailChanges({ before, after }: { before: Fields | null; after: Fields }): ReactNode {
  return differingDetails(before, after).map((detail) => (
    <Text key={detail}>
      {labelOf(detail)}:{" "}
      {before?.[detail] && (
        <>
          <del>{before[detail]}</del> →{" "}
        </>
      )}
      {after[detail] || t("Nothing")}
    </Text>
  ));
}
