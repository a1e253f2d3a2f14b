import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { release, type Config } from "../api/client";
import { MessageField } from "../releases/MessageField";
import { useAddress } from "../state/address";
import { t } from "../text";
import { Lines, subjectOf } from "../ui/bits";
import { Dialog, type Closable, type Field } from "../ui/Dialog";

export function DeleteDialog({
  configs,
  close,
  onDone,
}: Closable & { configs: Config[]; onDone?: () => void }): ReactNode {
  const { namespace } = useAddress();
  const changes = configs.map(({ group, dataId, revision, variants = {} }) => ({
    group,
    dataId,
    delete: true,
    ifRevision: revision,
    ifVariants: variants,
  }));
  const subjects = configs.flatMap((config) =>
    ["", ...Object.keys(config.variants ?? {})].map((variant) => subjectOf({ ...config, variant })),
  );
  const remove = (field: Field) => release({ namespace, message: field("message"), changes }).then(onDone);
  const action = t("Delete {n:config|configs}", { n: configs.length });
  return (
    <Dialog title={action} action={action} isDestructive run={remove} close={close}>
      <Text>
        {t(
          "These are deleted from {namespace} with their betas and tagged variants, and their listeners are told at once. The history can bring back the main contents.",
          { namespace },
        )}
      </Text>
      <Lines>{subjects.join("\n")}</Lines>
      <MessageField />
    </Dialog>
  );
}
