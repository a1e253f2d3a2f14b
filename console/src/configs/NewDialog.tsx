import { TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import { readConfig } from "../api/client";
import { DEFAULT_GROUP, toConfig, useAddress } from "../state/address";
import { BLANK, drafts, idOf, keep, typeOf } from "../state/drafts";
import { t } from "../text";
import { Dialog, type Closable, type Field } from "../ui/Dialog";

/** It only starts a draft. If the config exists, that is opened instead. */
export function NewDialog({ close }: Closable): ReactNode {
  const [{ namespace }, navigate] = [useAddress(), useNavigate()];
  const start = async (field: Field) => {
    const name = { namespace, group: field("group").trim(), dataId: field("dataId").trim() };
    if (!(await readConfig(name)) && !(idOf(name) in drafts.get())) {
      keep({ name, base: null, fields: { ...BLANK, type: typeOf(name.dataId) } });
    }
    await navigate(toConfig(name));
  };
  return (
    <Dialog
      title={t("New config in {namespace}", { namespace })}
      action={t("Continue")}
      run={start}
      close={close}
    >
      <TextInput
        name="dataId"
        label={t("Data id")}
        description={t("The name that clients ask for. Its extension sets the type.")}
        placeholder="application.yml"
        required
        data-autofocus
      />
      <TextInput name="group" label={t("Group")} defaultValue={DEFAULT_GROUP} required />
    </Dialog>
  );
}
