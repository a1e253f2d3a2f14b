import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { t } from "../text";

function labels() {
  return {
    type: t("Type"),
    description: t("Description"),
    appName: t("App"),
    tags: t("Tags"),
    use: t("Use"),
    effect: t("Effect"),
    schema: t("Schema"),
    encryptedDataKey: t("Encrypted data key"),
    betaIps: t("Addresses"),
  };
}

type Detail = keyof ReturnType<typeof labels>;

/** Null for a config that does not exist. */
type Details = Partial<Record<Detail, string | string[] | null>> | null;

export function labelOf(detail: Detail): string {
  return labels()[detail];
}

/** What a diff of the contents does not show. */
export function DetailChanges({ before, after }: { before: Details; after: Details }): ReactNode {
  return (Object.keys(labels()) as Detail[]).map((detail) => {
    const [old, next] = [before, after].map((it) => [it?.[detail] ?? []].flat().join(", "));
    return (
      old !== next && (
        <Text key={detail}>
          {labelOf(detail)}:{" "}
          {old && (
            <>
              <del>{old}</del> →{" "}
            </>
          )}
          {next || t("Nothing")}
        </Text>
      )
    );
  });
}
