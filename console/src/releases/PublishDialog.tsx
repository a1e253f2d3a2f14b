import { Alert, Checkbox, Stack, Text } from "@mantine/core";
import { useEffect, useEffectEvent, useState, type ReactNode } from "react";
import { readConfig, release, type Name, type Schemas } from "../api/client";
import { Failure } from "../api/http";
import { queries } from "../api/queries";
import { Diff } from "../editor";
import { useAddress } from "../state/address";
import {
  changedDetails,
  changeOf,
  discard,
  drafts as kept,
  isBehind,
  isChanged,
  formatOf,
  idOf,
  keep,
  overtaken,
  type Draft,
} from "../state/drafts";
import { t } from "../text";
import { Lines, pathOf } from "../ui/bits";
import { Dialog, type Closable, type Field } from "../ui/Dialog";
import { DetailChanges, labelOf } from "./DetailChanges";
import { MessageField } from "./MessageField";

/** The draft keeps those that it has not changed itself, and replaces the others only on purpose. */
function TheirDetails({ draft }: { draft: Draft }): ReactNode {
  const { base, theirDetails, isContested } = draft;
  if (!base || !theirDetails || (isContested && theirDetails.length === 0)) return null;
  const replaced = changedDetails(draft).filter((detail) => theirDetails.includes(detail));
  const title = isContested
    ? t("They have also changed its details")
    : t("Somebody has published this config meanwhile, with the same content");
  return (
    <Alert color="yellow" title={title}>
      {theirDetails.map((detail) => (
        <Text key={detail}>
          {labelOf(detail)}: {base[detail] || t("Nothing")}
        </Text>
      ))}
      <Text>{t("Your version is not published yet. It keeps the details that you have not changed.")}</Text>
      {replaced.length > 0 && (
        <Checkbox
          key={base.revision}
          required
          mt="sm"
          label={t("Replace theirs with mine: {details}", { details: replaced.map(labelOf).join(", ") })}
        />
      )}
    </Alert>
  );
}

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
      <TheirDetails draft={draft} />
      <DetailChanges before={base} after={fields} />
      <Diff
        labels={[left, t("Your version")]}
        before={base?.content ?? ""}
        after={fields.content}
        format={formatOf(draft)}
        onChange={isContested ? (content) => keep({ ...draft, fields: { ...fields, content } }) : undefined}
      />
      {isContested && (
        <Checkbox key={base?.revision} required label={t("My version has all that I want of theirs")} />
      )}
    </Stack>
  );
}

/** If somebody else has published it since its draft began, that draft is now made from their version. */
async function catchUp(name: Name): Promise<void> {
  const current = await readConfig(name);
  const draft = kept.get()[idOf(name)];
  if (draft && isBehind(draft, current)) keep(overtaken(draft, current));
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
