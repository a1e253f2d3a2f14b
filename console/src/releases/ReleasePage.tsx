import { Alert, Button, Checkbox, Group, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { api, data, nameOf, once, type Schemas } from "../api/client";
import { Failure } from "../api/http";
import { useConfig, useRights } from "../api/queries";
import { useAddress } from "../state/address";
import { t } from "../text";
import { ChangeBadges, ConfigLink, Lines, pathOf, When } from "../ui/bits";
import { Dialog, Opener, type Closable, type Field } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { MessageField } from "./MessageField";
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
      <Stack key={`${pathOf(change)} ${change.variant}`} gap={6}>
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
  const now = useConfig(nameOf(conflict), beta).data;
  const revision = release.changes.find(
    (it) => pathOf(it) === pathOf(conflict) && it.variant === conflict.variant,
  )?.previousRevision;
  if (now === undefined || (conflict.variant && !beta)) return null;
  return (
    <Stack gap={6} mt="sm">
      <Text fw={600}>{pathOf(conflict)}</Text>
      <VersionDiff
        name={conflict}
        before={now && { revision: now.revision, beta }}
        after={revision == null ? null : { revision, beta }}
      />
    </Stack>
  );
}

function RollbackDialog({ release, close }: Closable & { release: Release }): ReactNode {
  const [{ set }, { revision }] = [useAddress(), release];
  const [later, setLater] = useState<Schemas["Conflict"][]>([]);
  const rollBack = async (field: Field) => {
    const body = { message: field("message"), force: Boolean(field("force")) };
    try {
      const made = await once({ revision, body }, (header) =>
        api.POST("/quorate/v1/releases/{revision}/rollback", {
          body,
          params: { header, path: { revision } },
        }),
      );
      set({ revision: made });
    } catch (error) {
      if (!(error instanceof Failure && error.problem.conflicts)) throw error;
      setLater(error.problem.conflicts);
      return "stay";
    }
  };
  const title = t("Roll back revision {revision}", { revision: String(revision) });
  return (
    <Dialog
      title={title}
      action={t("Roll back")}
      run={rollBack}
      close={close}
      isWide
      isDestructive={later.length > 0}
    >
      <Text>{t("A new release puts back what this one replaced, and deletes what it created.")}</Text>
      <Changes release={release} isReversed />
      <MessageField />
      {later.length > 0 && (
        <Alert color="yellow" title={t("Nothing was changed, as these have later changes")}>
          <Lines>{later.map(pathOf).join("\n")}</Lines>
          {later.slice(0, DIFFS_AT_ONCE).map((conflict) => (
            <Overwritten
              key={`${pathOf(conflict)} ${conflict.variant}`}
              conflict={conflict}
              release={release}
            />
          ))}
          <Checkbox name="force" mt="sm" label={t("Overwrite those later changes")} />
        </Alert>
      )}
    </Dialog>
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
