import { Alert, Checkbox } from "@mantine/core";
import { Fragment, useState, type ReactNode } from "react";
import type { Schemas } from "../api/client";
import { Failure } from "../api/http";
import { t } from "../text";
import { Lines, subjectOf } from "../ui/bits";
import { Dialog, type Closable, type Field } from "../ui/Dialog";
import { MessageField } from "./MessageField";

type Conflict = Schemas["Conflict"];

/** Each may take two requests and two editors. */
const EXPLAINED_MAX = 10;

interface Props extends Closable {
  title: string;
  action: string;
  /** A promotion takes these fields too. */
  run: (asked: Schemas["Rollback"]) => Promise<void>;
  /** What forcing would lose. */
  explain: (conflict: Conflict) => ReactNode;
  children: ReactNode;
}

/** For a release that later changes can stand in the way of. It overwrites only those that it has shown. */
export function ForcibleDialog({ run, explain, children, ...dialog }: Props): ReactNode {
  const [later, setLater] = useState<{ conflicts: Conflict[]; revision: number }>();
  const attempt = async (field: Field) => {
    const force = field("force") ? { force: true, upToRevision: later?.revision } : {};
    try {
      await run({ message: field("message"), ...force });
    } catch (error) {
      const { conflicts, revision } = error instanceof Failure ? error.problem : {};
      if (!conflicts || revision == null) throw error;
      setLater({ conflicts, revision });
      return "stay";
    }
  };
  return (
    <Dialog {...dialog} run={attempt} isWide isDestructive={later !== undefined}>
      {children}
      <MessageField />
      {later && (
        // The key takes the tick away when there are new conflicts.
        <Alert
          key={later.revision}
          color="yellow"
          title={t("Nothing was changed, as these have later changes")}
        >
          <Lines>{later.conflicts.map(subjectOf).join("\n")}</Lines>
          {later.conflicts.slice(0, EXPLAINED_MAX).map((conflict) => (
            <Fragment key={subjectOf(conflict)}>{explain(conflict)}</Fragment>
          ))}
          <Checkbox name="force" mt="sm" label={t("Overwrite those later changes")} />
        </Alert>
      )}
    </Dialog>
  );
}
