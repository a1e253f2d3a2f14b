import { Button, Group, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { nameOf, readConfig, type Name } from "../api/client";
import { whileOut } from "../api/queries";
import { formatOf, untouched } from "../drafts/draft";
import { Diff } from "../editor";
import { t } from "../text";
import { ChangeBadges, ConfigLink, subjectOf, variantLabel } from "../ui/bits";
import { Loaded } from "../ui/Loaded";
import { DetailChanges } from "./DetailChanges";

/** Each takes two requests and two editors. */
const DIFFS_AT_ONCE = 10;

/** Null for a config that did not exist. */
export type Version = { revision: number; variant?: string } | null;

function label(version: Version): string {
  if (!version) return t("Does not exist");
  const revision = t("Revision {revision}", { revision: String(version.revision) });
  return version.variant ? `${revision} · ${variantLabel(version.variant)}` : revision;
}

export function VersionDiff({
  name,
  before,
  after,
}: {
  name: Name;
  before: Version;
  after: Version;
}): ReactNode {
  const versions = useQuery({
    queryKey: ["versions", nameOf(name), before, after],
    queryFn: () => Promise.all([before, after].map(async (it) => it && readConfig(name, it))),
    staleTime: "static",
    refetchInterval: whileOut,
  });
  const isOfOneVariant = !before || !after || (before.variant ?? "") === (after.variant ?? "");
  return (
    <Loaded query={versions}>
      {([old = null, next = null]) => {
        const either = next ?? old;
        return (
          <>
            {isOfOneVariant && <DetailChanges before={old} after={next} />}
            <Diff
              labels={[label(before), label(after)]}
              before={old?.content ?? ""}
              after={next?.content ?? ""}
              format={either ? formatOf(untouched(name, either)) : "text"}
            />
          </>
        );
      }}
    </Loaded>
  );
}

/** Of one variant, by revisions. Without one, it does not exist on that side. */
export interface Change extends Name {
  variant?: string;
  before?: number | null;
  after?: number | null;
}

export function VersionDiffs({ changes }: { changes: Change[] }): ReactNode {
  const [shown, setShown] = useState(DIFFS_AT_ONCE);
  const diff = (change: Change) => {
    const version = (revision?: number | null) => (revision ? { revision, variant: change.variant } : null);
    return (
      <Stack key={subjectOf(change)} gap={6}>
        <Group gap="xs" fz="sm" fw={600}>
          <ConfigLink name={change} tab="history" />
          <ChangeBadges variant={change.variant} action={change.after ? "publish" : "delete"} />
        </Group>
        <VersionDiff name={change} before={version(change.before)} after={version(change.after)} />
      </Stack>
    );
  };
  return (
    <>
      {changes.slice(0, shown).map(diff)}
      {changes.length > shown && (
        <Button variant="default" onClick={() => setShown(shown + DIFFS_AT_ONCE)}>
          {t("and {n} more", { n: changes.length - shown })}
        </Button>
      )}
    </>
  );
}
