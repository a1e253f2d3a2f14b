import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import { readConfig } from "../api/client";
import { BLANK, idOf, typeOf } from "../drafts/draft";
import { drafts, keep } from "../drafts/storage";
import { DEFAULT_GROUP, toConfig, useAddress } from "../state/address";
import { t } from "../text";
import { checks } from "../ui/checks";
import { Dialog, type Closable, type Field } from "../ui/Dialog";
import { CheckedInput } from "../ui/fields";

/** It only starts a draft. If the config exists, that is opened instead. */
export function NewDialog({ close }: Closable): ReactNode {
  const [{ namespace }, navigate] = [useAddress(), useNavigate()];
  const start = async (field: Field) => {
    const name = { namespace, group: field("group").trim(), dataId: field("dataId").trim() };
    if (!(await readConfig(name, { brief: true })) && !(idOf(name) in drafts.get())) {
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
      <CheckedInput
        name="dataId"
        label={t("Data id")}
        description={t("The name that clients ask for. Its extension sets the type.")}
        placeholder="application.yml"
        required
        check={checks.dataId}
      />
      <CheckedInput
        name="group"
        label={t("Group")}
        defaultValue={DEFAULT_GROUP}
        check={checks.group}
        required
      />
    </Dialog>
  );
}
