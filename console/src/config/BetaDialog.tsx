import { Alert, Checkbox, Group, ScrollArea, Text, TextInput } from "@mantine/core";
import { useState, type ReactNode } from "react";
import { release, type Config } from "../api/client";
import { useConfig, useListeners } from "../api/queries";
import { Diff } from "../editor";
import { MessageField } from "../releases/MessageField";
import { useAddress } from "../state/address";
import { formatOf, type Draft } from "../state/drafts";
import { t } from "../text";
import { pathOf } from "../ui/bits";
import { Dialog, type Closable, type Field } from "../ui/Dialog";

const ADDRESSES_SHOWN = 200;

interface Props extends Closable {
  draft: Draft;
  main: Config;
  /** The draft is the beta that is running, and only its addresses change. */
  isRunning?: boolean;
}

export function BetaDialog({ draft, main, isRunning, close }: Props): ReactNode {
  const { name, fields } = draft;
  const [{ set }, beta, census] = [useAddress(), useConfig(name, true).data, useListeners(name).data];
  const [picked, pick] = useState<string[]>();
  const [typed, setTyped] = useState("");
  const chosen = picked ?? beta?.betaIps ?? [];
  const known = [
    ...new Set([...(beta?.betaIps ?? []), ...Object.keys(census?.listenersStatus ?? {}), ...chosen]),
  ].sort();
  const betaIps = [...new Set([...chosen, ...typed.split(/[\s,，]+/).filter(Boolean)])];

  const publish = async (field: Field) => {
    const change = {
      group: name.group,
      dataId: name.dataId,
      content: fields.content,
      betaIps,
      ifRevision: (isRunning ? draft.base : beta)?.revision ?? 0,
      ifMainRevision: main.revision,
      encryptedDataKey: isRunning ? beta?.encryptedDataKey : undefined,
    };
    const published = await release({
      namespace: name.namespace,
      message: field("message"),
      changes: [change],
      checkSyntax: !isRunning,
    });
    set({ tab: "beta", published });
  };
  const action = t("Publish to {n:address|addresses}", { n: betaIps.length });
  return (
    <Dialog
      title={t("Beta of {name}", { name: pathOf(name) })}
      action={action}
      run={publish}
      close={close}
      isWide
      isBlocked={betaIps.length === 0}
    >
      {beta && !isRunning && <Alert color="yellow">{t("This replaces the beta that is running.")}</Alert>}
      <Diff
        labels={[t("Main content"), t("Beta")]}
        before={main.content ?? ""}
        after={fields.content}
        format={formatOf(draft)}
      />
      <Checkbox.Group label={t("Clients that listen now")} value={chosen} onChange={pick}>
        <ScrollArea.Autosize mah="9rem" mt={6}>
          <Group p={4}>
            {known
              .filter((it, position) => position < ADDRESSES_SHOWN || chosen.includes(it))
              .map((address) => (
                <Checkbox key={address} value={address} label={address} />
              ))}
            {known.length === 0 && <Text c="dimmed">{t("Nobody listens")}</Text>}
          </Group>
        </ScrollArea.Autosize>
      </Checkbox.Group>
      <TextInput
        label={t("Other addresses")}
        placeholder="10.0.0.7, 10.0.0.8"
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <MessageField />
    </Dialog>
  );
}
