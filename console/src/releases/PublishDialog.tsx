import { Alert, Checkbox, Stack, Text } from "@mantine/core";
import { useEffect, useEffectEvent, useState, type ReactNode } from "react";
import { readConfig, release, type Name, type Schemas } from "../api/client";
import { Failure } from "../api/http";
import { queries } from "../api/queries";
import { Diff } from "../editor";
import { useAddress } from "../state/address";
import {
  changeOf,
  discard,
  drafts as kept,
  isChanged,
  formatOf,
  idOf,
  keep,
  rebased,
  type Draft,
} from "../state/drafts";
import { t } from "../text";
import { Lines, pathOf } from "../ui/bits";
import { Dialog, type Closable, type Field } from "../ui/Dialog";
import { DetailChanges } from "./DetailChanges";
import { MessageField } from "./MessageField";

function Review({ draft }: { draft: Draft }): ReactNode {
  const { name, base, fields, isContested } = draft;
  const left = !base ? t("Does not exist") : isContested ? t("Their version") : t("Published");
  return (
    <Stack gap={6}>
      <Text fw={600}>{pathOf(name)}</Text>
      {isContested && (
        <Alert color="yellow" title={t("Somebody has published this config meanwhile")}>
          {t(
            "Nothing was published. Take their changes into your version with the arrows, or edit it, then publish again.",
          )}
        </Alert>
      )}
      <DetailChanges before={base} after={fields} />
      <Diff
        labels={[left, t("Your version")]}
        before={base?.content ?? ""}
        after={fields.content}
        format={formatOf(draft)}
        onChange={isContested ? (content) => keep({ ...draft, fields: { ...fields, content } }) : undefined}
      />
      {isContested && (
        <Checkbox key={base?.md5} required label={t("My version has all that I want of theirs")} />
      )}
    </Stack>
  );
}

/** If somebody else has published it since its draft began, that draft is now made from their version. */
async function catchUp(name: Name): Promise<void> {
  const current = await readConfig(name);
  const draft = kept.get()[idOf(name)];
  if (draft && draft.base?.md5 !== current?.md5) keep({ ...rebased(draft, current), isContested: true });
}

interface Props extends Closable {
  drafts: Draft[];
  onPublished: (revision: number) => void;
}

/** Publishes them as one release, unless any has been published by somebody else since it was read. */
export function PublishDialog({ drafts, close, onPublished }: Props): ReactNode {
  const { namespace } = useAddress();

  const [flaws, setFlaws] = useState<Schemas["SyntaxError"][]>([]);

  const look = useEffectEvent(() => drafts.forEach(({ name }) => void catchUp(name).catch(() => undefined)));
  // If that fails, the release's conditions still hold.
  useEffect(() => look(), []);

  const publish = async (field: Field) => {
    const body = {
      namespace,
      message: field("message"),
      changes: drafts.map(changeOf),
      checkSyntax: !field("anyway"),
    };
    try {
      const revision = await release(body);
      // First, or the editor would show the old content for a moment.
      await queries.invalidateQueries({ queryKey: ["config"] });
      discard(drafts.filter((sent) => kept.get()[idOf(sent.name)] === sent).map(({ name }) => name));
      onPublished(revision);
    } catch (error) {
      const { conflicts, syntaxErrors } = error instanceof Failure ? error.problem : {};
      if (conflicts) await Promise.all(conflicts.map(catchUp));
      else if (syntaxErrors) setFlaws(syntaxErrors);
      else throw error;
      return "stay";
    }
  };
  const title = t("Publish {n:config|configs} to {namespace}", { n: drafts.length, namespace });
  return (
    <Dialog
      title={title}
      action={t("Publish")}
      run={publish}
      close={close}
      isWide
      isBlocked={!drafts.some(isChanged)}
    >
      {drafts.map((draft) => (
        <Review key={idOf(draft.name)} draft={draft} />
      ))}
      <MessageField />
      {flaws.length > 0 && (
        <Alert color="red" title={t("Nothing was published, since the syntax is wrong")}>
          <Lines>
            {flaws.map((it) => `${pathOf(it)}:${it.line}:${it.column}: ${it.problem}`).join("\n")}
          </Lines>
          <Checkbox name="anyway" mt="sm" label={t("Publish it all the same")} />
        </Alert>
      )}
    </Dialog>
  );
}
