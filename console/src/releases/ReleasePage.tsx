import { Button, Group, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { api, data, once, type Schemas } from "../api/client";
import { useRights } from "../api/queries";
import { useAddress } from "../state/address";
import { t } from "../text";
import { ChangeBadges, ConfigLink, subjectOf, When } from "../ui/bits";
import { Opener, type Closable } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { ForcibleDialog } from "./ForcibleDialog";
import { Rollout } from "./Rollout";
import { VersionDiff } from "./VersionDiff";

type Release = Schemas["Release"];

/** Each takes two requests and two editors. */
const DIFFS_AT_ONCE = 10;

function Changes({ release, isReversed }: { release: Release; isReversed?: boolean }): ReactNode {
  const [shown, setShown] = useState(DIFFS_AT_ONCE);
  const rest = release.changes.length - shown;
  const diff = (change: Schemas["Change"]) => {
    const beta = change.variant === "beta";
    const old = change.previousRevision == null ? null : { revision: change.previousRevision, beta };
    const made = change.action === "delete" ? null : { revision: release.revision, beta };
    return (
      <Stack key={subjectOf(change)} gap={6}>
        <Group gap="xs" fz="sm" fw={600}>
          <ConfigLink name={change} tab="history" />
          <ChangeBadges variant={change.variant} action={(isReversed ? old : made) ? "publish" : "delete"} />
        </Group>
        {(beta || !change.variant) && (
          <VersionDiff name={change} before={isReversed ? made : old} after={isReversed ? old : made} />
        )}
      </Stack>
    );
  };
  return (
    <>
      {release.changes.slice(0, shown).map(diff)}
      {rest > 0 && (
        <Button variant="default" onClick={() => setShown(shown + DIFFS_AT_ONCE)}>
          {t("and {n} more", { n: rest })}
        </Button>
      )}
    </>
  );
}

/** From what is there now to what a forced rollback would leave. */
function Overwritten({ conflict, release }: { conflict: Schemas["Conflict"]; release: Release }): ReactNode {
  const beta = conflict.variant === "beta";
  if (conflict.variant && !beta) return null;
  const version = (revision?: number | null) => (revision ? { revision, beta } : null);
  const undone = release.changes.find((it) => subjectOf(it) === subjectOf(conflict));
  return (
    <Stack gap={6} mt="sm">
      <Text fw={600}>{subjectOf(conflict)}</Text>
      <VersionDiff
        name={conflict}
        before={version(conflict.actualRevision)}
        after={version(undone?.previousRevision)}
      />
    </Stack>
  );
}

function RollbackDialog({ release, close }: Closable & { release: Release }): ReactNode {
  const [{ set }, { revision }] = [useAddress(), release];
  const rollBack = async (body: Schemas["Rollback"]) => {
    const made = await once({ revision, body }, (header) =>
      api.POST("/quorate/v1/releases/{revision}/rollback", { body, params: { header, path: { revision } } }),
    );
    set({ revision: made });
  };
  return (
    <ForcibleDialog
      title={t("Roll back revision {revision}", { revision: String(revision) })}
      action={t("Roll back")}
      run={rollBack}
      explain={(conflict) => <Overwritten conflict={conflict} release={release} />}
      close={close}
    >
      <Text>{t("A new release puts back what this one replaced, and deletes what it created.")}</Text>
      <Changes release={release} isReversed />
    </ForcibleDialog>
  );
}

export function ReleasePage(): ReactNode {
  const { namespace, get } = useAddress();
  const [revision, { mayWrite }] = [Number(get("revision")), useRights({ namespace })];
  const query = useQuery({
    queryKey: ["release", revision],
    queryFn: () => data(api.GET("/quorate/v1/releases/{revision}", { params: { path: { revision } } })),
  });
  const release = query.data;
  const about = release && (
    <>
      {release.user && `${release.user} · `}
      {release.address} · <When at={release.at} /> · {t("{n:change|changes}", { n: release.changeCount })}
      {release.undoes != null &&
        ` · ${t("Rolls back revision {revision}", { revision: String(release.undoes) })}`}
    </>
  );
  const rollBack = release && mayWrite && (
    <Opener label={t("Roll back")}>{(close) => <RollbackDialog release={release} close={close} />}</Opener>
  );
  return (
    <Page
      key={revision}
      title={t("Revision {revision}", { revision: String(revision) })}
      about={about}
      actions={rollBack}
    >
      <Loaded query={query}>
        {(release) => (
          <>
            {release.message && <Text size="md">{release.message}</Text>}
            <Rollout revision={revision} />
            <Changes release={release} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
