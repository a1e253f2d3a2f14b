/** What an operator may change about an instance. */

import { Alert, Button, Checkbox, Group, Stack, Text, Textarea, TextInput } from "@mantine/core";
import { useMap } from "@mantine/hooks";
import { useState, type ReactNode } from "react";
import { api, type Schemas } from "../api/client";
import { t } from "../text";
import { checks } from "../ui/checks";
import { Dialog, type Closable, type Field } from "../ui/Dialog";
import { CheckedInput } from "../ui/fields";
import { labelOf } from "./bits";
import { useService, type Instance, type ServiceName } from "./queries";

interface Props extends Closable {
  name: ServiceName;
  /** As it was when the dialog opened. */
  instance: Instance;
}

export type InstanceDialog = (props: Props) => ReactNode;

type Change = Partial<Pick<Schemas["InstanceChange"], "reset" | "enabled" | "weight" | "metadata">>;

function change({ name, instance: { ip, port, cluster } }: Props, values: Change): Promise<unknown> {
  const body = { ...name, ip, port, cluster, reset: false, metadata: {}, ...values };
  return api.PUT("/quorate/v1/service/instance", { body });
}

export function OfflineDialog(props: Props): ReactNode {
  const { name, instance, close } = props;
  const serving = useService(name).data?.instances.filter((it) => it.enabled && it.healthy) ?? [];
  const isLast = serving.length > 0 && serving.every((it) => labelOf(it) === labelOf(instance));
  return (
    <Dialog
      title={t("Take {name} offline", { name: labelOf(instance) })}
      action={t("Take offline")}
      done={t("The instance is offline.")}
      isDestructive
      run={() => change(props, { enabled: false })}
      close={close}
    >
      <Text>
        {t("Clients of {name} stop calling this instance. It stays offline if it restarts.", {
          name: name.service,
        })}
      </Text>
      {isLast && <Alert color="red">{t("No other instance is online and healthy.")}</Alert>}
    </Dialog>
  );
}

export function OnlineDialog(props: Props): ReactNode {
  const { name, instance, close } = props;
  return (
    <Dialog
      title={t("Bring {name} online", { name: labelOf(instance) })}
      action={t("Bring online")}
      done={t("The instance is online.")}
      run={() => change(props, { enabled: true })}
      close={close}
    >
      <Text>{t("Clients of {name} are told of this instance again.", { name: name.service })}</Text>
    </Dialog>
  );
}

export function ResetDialog(props: Props): ReactNode {
  const { instance, close } = props;
  return (
    <Dialog
      title={t("Reset {name}", { name: labelOf(instance) })}
      action={t("Reset")}
      done={t("Saved.")}
      run={() => change(props, { reset: true })}
      close={close}
    >
      <Text>
        {t("These follow the registration again: {names}", { names: instance.overridden.join(", ") })}
      </Text>
    </Dialog>
  );
}

/** It sends only what was edited, so that the rest keeps following the registration and other operators. */
export function EditDialog(props: Props): ReactNode {
  const { instance, close } = props;
  // A key with null follows the registration again.
  const edits = useMap<string, string | null>();
  const [added, setAdded] = useState(0);
  const save = async (field: Field) => {
    const entries = [...edits].filter(([key, value]) => value !== instance.metadata[key]);
    for (let at = 0; at < added; at++) {
      const key = field(`key-${at}`).trim();
      if (key) entries.push([key, field(`value-${at}`)]);
    }
    const weight = Number(field("weight")) === instance.weight ? undefined : Number(field("weight"));
    if (weight !== undefined || entries.length > 0)
      await change(props, { weight, metadata: Object.fromEntries(entries) });
  };
  const entry = ([key, value]: [string, string]) => (
    <Stack key={key} gap={6}>
      <Textarea
        label={key}
        autosize
        maxRows={4}
        value={edits.get(key) ?? value}
        disabled={edits.get(key) === null}
        onChange={(event) => edits.set(key, event.target.value)}
      />
      {instance.overridden.includes(`metadata.${key}`) && (
        <Checkbox
          size="xs"
          label={t("Remove the override of {name}", { name: key })}
          onChange={(event) => (event.target.checked ? edits.set(key, null) : edits.delete(key))}
        />
      )}
    </Stack>
  );
  return (
    <Dialog
      title={t("Edit {name}", { name: labelOf(instance) })}
      action={t("Save")}
      done={t("Saved.")}
      run={save}
      close={close}
    >
      <Text>
        {t(
          "What you change overrides the registration, also after a restart. Entering the registered value removes the override.",
        )}
      </Text>
      <CheckedInput
        name="weight"
        type="number"
        step="any"
        label={t("Weight")}
        defaultValue={instance.weight}
        required
        check={checks.weight}
      />
      <Text fw={600}>{t("Metadata")}</Text>
      {Object.entries(instance.metadata).map(entry)}
      {Array.from({ length: added }, (_, at) => (
        <Group key={at} gap="xs" grow>
          <TextInput name={`key-${at}`} label={t("Key")} autoFocus />
          <TextInput name={`value-${at}`} label={t("Value")} />
        </Group>
      ))}
      <Button variant="subtle" size="compact-sm" mr="auto" onClick={() => setAdded(added + 1)}>
        {t("Add a key")}
      </Button>
    </Dialog>
  );
}
