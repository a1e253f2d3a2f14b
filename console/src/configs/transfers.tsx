/** Import, export and clone. */

import { Alert, Group, Input, NativeSelect, Radio, Stack, Text, TextInput } from "@mantine/core";
import { useState, type ReactNode } from "react";
import type { Config } from "../api/client";
import { exportConfigs, nacos, type Transfer } from "../api/nacos";
import { useNamespaces } from "../api/queries";
import { useAddress } from "../state/address";
import { t } from "../text";
import { Lines, pathOf } from "../ui/bits";
import { Dialog, type Closable, type Field } from "../ui/Dialog";

interface TransferProps extends Closable {
  title: string;
  action: string;
  run: (policy: string, field: Field, form: FormData) => Promise<Transfer>;
  children: ReactNode;
}

function TransferDialog({ title, action, run, close, children }: TransferProps): ReactNode {
  const [policy, setPolicy] = useState("ABORT");
  const [result, setResult] = useState<Transfer>();
  const send = async (field: Field, form: FormData) => {
    setResult(await run(policy, field, form));
    return "stay";
  };
  // Only what has been listed can be overwritten.
  const startOver = () => {
    setResult(undefined);
    if (policy === "OVERWRITE") setPolicy("ABORT");
  };
  if (result && !result.failData) {
    return (
      <Dialog title={title} close={close}>
        <Alert color="teal">
          {t("{n:config|configs} written, {skipped} skipped.", {
            n: result.succCount,
            skipped: result.skipCount,
          })}
        </Alert>
        {result.unrecognizedData && (
          <>
            <Text>{t("These were left out:")}</Text>
            <Lines>{result.unrecognizedData.map((it) => `${it.itemName}: ${it.reason}`).join("\n")}</Lines>
          </>
        )}
      </Dialog>
    );
  }
  return (
    <Dialog title={title} action={action} run={send} close={close} isDestructive={policy === "OVERWRITE"}>
      <Stack onChange={startOver}>{children}</Stack>
      <Radio.Group label={t("If a config exists already")} value={policy} onChange={setPolicy}>
        <Group mt={6}>
          <Radio value="ABORT" label={t("Stop, and list them")} />
          <Radio value="SKIP" label={t("Skip it")} />
          <Radio value="OVERWRITE" label={t("Overwrite it")} disabled={!result} />
        </Group>
      </Radio.Group>
      {result?.failData && (
        <Alert
          color="yellow"
          title={t("Nothing was written, since these exist. Choose to skip or to overwrite them.")}
        >
          <Lines>{result.failData.map((it) => `${it.group}/${it.dataId}`).join("\n")}</Lines>
        </Alert>
      )}
    </Dialog>
  );
}

export function ImportDialog({ close }: Closable): ReactNode {
  const { namespace } = useAddress();
  const run = (policy: string, _: Field, form: FormData) =>
    nacos<Transfer>("POST", "admin/cs/config/import", { namespaceId: namespace, policy }, form);
  return (
    <TransferDialog
      title={t("Import into {namespace}", { namespace })}
      action={t("Import")}
      run={run}
      close={close}
    >
      <Input.Wrapper
        id="zip"
        label={t("Zip file")}
        description={t(
          "An export of Nacos or quorate, or any zip of group/dataId. Up to 10,000 configs and 20 MiB, it is imported whole or not at all.",
        )}
      >
        <input id="zip" className="file" name="file" type="file" accept=".zip" required />
      </Input.Wrapper>
    </TransferDialog>
  );
}

export function CloneDialog({ configs, close }: Closable & { configs: Config[] }): ReactNode {
  const { namespace } = useAddress();
  const run = (policy: string, field: Field) => {
    const items = configs.map(({ id }) => ({
      cfgId: id,
      group: field("group").trim(),
      dataId: field("dataId").trim(),
    }));
    const body = new Blob([JSON.stringify(items)], { type: "application/json" });
    return nacos<Transfer>(
      "POST",
      "admin/cs/config/clone",
      { namespaceId: field("namespace"), policy },
      body,
    );
  };
  const known = useNamespaces()
    .data?.filter((it) => it.created)
    .map((it) => it.id);
  return (
    <TransferDialog
      title={t("Clone {n:config|configs}", { n: configs.length })}
      action={t("Clone")}
      run={run}
      close={close}
    >
      <Lines>{configs.map(pathOf).join("\n")}</Lines>
      <NativeSelect name="namespace" label={t("Into the namespace")} data={known} defaultValue={namespace} />
      <TextInput name="group" label={t("Group")} placeholder={t("The same")} />
      {configs.length === 1 && <TextInput name="dataId" label={t("Data id")} placeholder={t("The same")} />}
    </TransferDialog>
  );
}

export function ExportDialog({ configs, close }: Closable & { configs: Config[] }): ReactNode {
  const { namespace } = useAddress();
  const download = async () => {
    const href = URL.createObjectURL(
      await exportConfigs(
        namespace,
        configs.map(({ id }) => id),
      ),
    );
    Object.assign(document.createElement("a"), { href, download: `${namespace}.zip` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return (
    <Dialog title={t("Export")} action={t("Download")} run={download} close={close}>
      {configs.length > 0 ? (
        <Lines>{configs.map(pathOf).join("\n")}</Lines>
      ) : (
        <Text>
          {t(
            "The zip has every config of {namespace} that you may read. To export fewer, select them first.",
            { namespace },
          )}
        </Text>
      )}
    </Dialog>
  );
}
