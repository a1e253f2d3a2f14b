import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { nameOf, readConfig, type Name } from "../api/client";
import { Diff } from "../editor";
import { baseOf, formatOf } from "../state/drafts";
import { t } from "../text";
import { Loaded } from "../ui/Loaded";
import { DetailChanges } from "./DetailChanges";

/** Null for a config that did not exist. */
export type Version = { revision: number; beta?: boolean } | null;

function label(version: Version): string {
  if (!version) return t("Does not exist");
  const revision = t("Revision {revision}", { revision: String(version.revision) });
  return version.beta ? `${revision} · ${t("Beta")}` : revision;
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
  });
  return (
    <Loaded query={versions}>
      {([old, next]) => {
        const either = next ?? old;
        const format = either ? formatOf({ name, base: baseOf(either), fields: baseOf(either) }) : "text";
        return (
          <>
            {old && next && !before?.beta && !after?.beta && (
              <DetailChanges before={baseOf(old)} after={baseOf(next)} />
            )}
            <Diff
              labels={[label(before), label(after)]}
              before={old?.content ?? ""}
              after={next?.content ?? ""}
              format={format}
            />
          </>
        );
      }}
    </Loaded>
  );
}
