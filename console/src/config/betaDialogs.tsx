/** What can be done with a beta. Each dialog acts on the main content and the beta that it shows. */

import { Alert, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, once, readConfig, release, type Config, type Name, type Schemas } from "../api/client";
import { refreshConfigs, useFresh, type Fresh } from "../api/queries";
import { Conflict, MergeNotice } from "../drafts/Conflict";
import {
  baseOf,
  changedDetails,
  formatOf,
  idOf,
  isBehind,
  isChanged,
  settled,
  untouched,
  type Draft,
} from "../drafts/draft";
import { mergeOf } from "../drafts/merge";
import { discard, drafts, keep } from "../drafts/storage";
import { Diff } from "../editor";
import { DetailChanges } from "../releases/DetailChanges";
import { ForcibleDialog } from "../releases/ForcibleDialog";
import { MessageField } from "../releases/MessageField";
import { SparedVariants } from "../releases/SparedVariants";
import { useAddress } from "../state/address";
import { t } from "../text";
import { Lines, pathOf } from "../ui/bits";
import { Dialog, type Closable, type Field } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { useAddresses } from "./Addresses";

interface Pair {
  main: Config | null;
  beta: Config | null;
}

type Props = Closable & { name: Name };

function usePair(name: Name): Fresh<Pair> {
  return useFresh(["beta", name], async () => {
    const [main, beta] = await Promise.all([readConfig(name), readConfig(name, { variant: "beta" })]);
    return { main, beta };
  });
}

function conditionsOf({ main, beta }: Pair): { ifRevision: number; ifMainRevision: number } {
  return { ifRevision: beta?.revision ?? 0, ifMainRevision: main?.revision ?? 0 };
}

/** Makes a release of the beta alone, and turns to its rollout. */
function useBetaRelease({ namespace, group, dataId }: Name, pair?: Pair) {
  const { set } = useAddress();
  return async (field: Field, change: Partial<Schemas["NewChange"]>, checkSyntax = false) => {
    const changes = [{ group, dataId, beta: true, ...conditionsOf(pair!), ...change }];
    set({
      tab: "beta",
      published: await release({ namespace, message: field("message"), changes, checkSyntax }),
    });
  };
}

export function BetaDiff({
  name,
  main,
  beta,
  isReversed,
}: Pair & { name: Name; isReversed?: boolean }): ReactNode {
  if (!beta) return <Text>{t("No beta is running")}</Text>;
  const sides = [
    { label: main ? t("Main content") : t("Does not exist"), content: main?.content ?? "" },
    { label: t("Beta"), content: beta.content ?? "" },
  ];
  const [left, right] = isReversed ? sides.toReversed() : sides;
  return (
    <Diff
      labels={[left!.label, right!.label]}
      before={left!.content}
      after={right!.content}
      format={formatOf(untouched(name, main ?? beta))}
    />
  );
}

function Trial({ draft, main, beta }: Pair & { draft: Draft }): ReactNode {
  const diff = (label: string, before: Config | null) => (
    <Diff
      labels={[label, t("Your version")]}
      before={before?.content ?? ""}
      after={draft.fields.content}
      format={formatOf(draft)}
    />
  );
  return (
    <>
      <MergeNotice draft={draft} />
      {diff(t("Main content"), main)}
      {changedDetails(draft).length > 0 && (
        <Text>{t("A beta has only a content. The details that you have changed stay in your draft.")}</Text>
      )}
      {beta && (
        <Alert color="yellow" title={t("This replaces the beta that is running.")}>
          {diff(t("Beta"), beta)}
        </Alert>
      )}
    </>
  );
}

export function TryDialog({ draft: kept, close }: Closable & { draft: Draft }): ReactNode {
  const { name } = kept;
  const pair = usePair(name);
  const { main = null, beta } = pair.data ?? {};
  const [[betaIps, fields], publish] = [useAddresses(name, beta?.betaIps), useBetaRelease(name, pair.data)];
  const draft = settled(kept, main);
  return (
    <Dialog
      title={t("Beta of {name}", { name: pathOf(name) })}
      action={t("Publish to {n:address|addresses}", { n: betaIps.length })}
      done={t("The beta is published.")}
      run={(field) => publish(field, { content: draft.fields.content, betaIps }, true)}
      close={close}
      isWide
      isBlocked={!pair.data || isBehind(draft, main) || betaIps.length === 0}
    >
      <Loaded query={pair}>
        {(pair) =>
          isBehind(draft, main) ? (
            <Conflict draft={draft} current={main} />
          ) : (
            <Trial draft={draft} {...pair} />
          )
        }
      </Loaded>
      {fields}
      {beta && <DetailChanges before={{ betaIps: beta.betaIps }} after={{ betaIps }} />}
      <MessageField />
    </Dialog>
  );
}

export function AddressesDialog({ name, close }: Props): ReactNode {
  const pair = usePair(name);
  const beta = pair.data?.beta;
  const [[betaIps, fields], publish] = [useAddresses(name, beta?.betaIps), useBetaRelease(name, pair.data)];
  return (
    <Dialog
      title={t("Beta of {name}", { name: pathOf(name) })}
      action={t("Publish to {n:address|addresses}", { n: betaIps.length })}
      done={t("The beta is published.")}
      run={(field) =>
        publish(field, { content: beta?.content, encryptedDataKey: beta?.encryptedDataKey, betaIps })
      }
      close={close}
      isWide
      isBlocked={!beta || betaIps.length === 0}
    >
      <Loaded query={pair}>{(pair) => <BetaDiff name={name} {...pair} />}</Loaded>
      {fields}
      {beta && <DetailChanges before={{ betaIps: beta.betaIps }} after={{ betaIps }} />}
      <MessageField />
    </Dialog>
  );
}

export function StopDialog({ name, close }: Props): ReactNode {
  const pair = usePair(name);
  const publish = useBetaRelease(name, pair.data);
  return (
    <Dialog
      title={t("Stop the beta of {name}", { name: pathOf(name) })}
      action={t("Stop the beta")}
      done={t("The beta is stopped.")}
      isDestructive
      isWide
      isBlocked={!pair.data?.beta}
      run={(field) => publish(field, { delete: true })}
      close={close}
    >
      <Loaded query={pair}>
        {(pair) => (
          <>
            <Text>{t("The beta's content is deleted, and these clients go back to the main content:")}</Text>
            <Lines>{pair.beta?.betaIps?.join("\n") ?? ""}</Lines>
            <BetaDiff name={name} {...pair} isReversed />
          </>
        )}
      </Loaded>
      <MessageField />
    </Dialog>
  );
}

/** A draft that has become the main content keeps only the details that it has changed. */
function catchUp(name: Name, promoted: Config): void {
  const [draft, base] = [drafts.get()[idOf(name)], baseOf(promoted)];
  if (draft?.fields.content !== base.content) return;
  if (!isChanged(draft)) return discard(name);
  const { details, resolve } = mergeOf(draft, base);
  if (details.length > 0) return;
  const rest = { name, base, fields: resolve(() => "mine") };
  if (isChanged(rest)) keep(rest);
  else discard(name);
}

export function PromoteDialog({ name, close }: Props): ReactNode {
  const [{ set }, pair] = [useAddress(), usePair(name)];
  const promote = async (asked: Schemas["Rollback"]) => {
    const { main, beta } = pair.data!;
    // It has been checked, or let through, as a beta.
    const body = { ...name, ...conditionsOf({ main, beta }), ...asked, checkSyntax: false };
    const published = await once(body, (header) =>
      api.POST("/quorate/v1/config/promote", { body, params: { header } }),
    );
    await refreshConfigs();
    catchUp(name, { ...(main ?? beta!), content: beta?.content, revision: published });
    set({ published, tab: null });
  };
  const explain = () => (
    <Text>
      {t("The main content was published after the beta began. The diff above shows what would replace it.")}
    </Text>
  );
  const effects = ({ main, beta }: Pair) => {
    const tagged = Object.keys(beta?.variants ?? {}).filter((it) => it !== "beta");
    return (
      <Stack gap="sm">
        <DetailChanges
          before={{ encryptedDataKey: main?.encryptedDataKey }}
          after={{ encryptedDataKey: beta?.encryptedDataKey }}
        />
        <BetaDiff name={name} main={main} beta={beta} />
        <Text>
          {t("The beta for {addresses} ends. The other details stay as they are.", {
            addresses: beta?.betaIps?.join(", ") ?? "",
          })}
        </Text>
        <SparedVariants variants={tagged} />
      </Stack>
    );
  };
  return (
    <ForcibleDialog
      title={t("Give everybody the beta of {name}", { name: pathOf(name) })}
      action={t("Promote")}
      done={t("The beta is now the main content.")}
      isBlocked={!pair.data?.beta}
      run={promote}
      explain={explain}
      close={close}
    >
      <Loaded query={pair}>{effects}</Loaded>
    </ForcibleDialog>
  );
}
