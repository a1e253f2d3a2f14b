import { Alert, Button, Checkbox, Group, Stack, Text } from "@mantine/core";
import { useState, type ReactNode } from "react";
import { readConfig, release, type Config, type Name, type Schemas } from "../api/client";
import { Failure } from "../api/http";
import { refreshConfigs, useFresh } from "../api/queries";
import { Diff } from "../editor";
import { DetailChanges } from "../releases/DetailChanges";
import { MessageField } from "../releases/MessageField";
import { SparedVariants } from "../releases/SparedVariants";
import { useAddress } from "../state/address";
import { t } from "../text";
import { Breakable, Lines, pathOf } from "../ui/bits";
import { Dialog, type Closable, type Field } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Conflict, MergeNotice } from "./Conflict";
import { changeOf, formatOf, idOf, isBehind, isChanged, type Draft } from "./draft";
import { problemsOf } from "./problems";
import { discard, drafts as kept, settle } from "./storage";

function Review({ draft, current }: { draft: Draft; current: Config | null }): ReactNode {
  const { name, base, fields } = draft;
  return (
    <>
      <MergeNotice draft={draft} />
      {!isChanged(draft) && (
        <Alert color="teal" p="xs">
          <Group justify="space-between" gap="xs">
            <Text>
              {t("Revision {revision} has all of this draft already.", { revision: String(base?.revision) })}
            </Text>
            <Button variant="default" size="xs" onClick={() => discard(name)}>
              {t("Discard the draft")}
            </Button>
          </Group>
        </Alert>
      )}
      {problemsOf(fields).map((problem) => (
        <Alert key={problem} color="red" p="xs">
          {problem}
        </Alert>
      ))}
      <DetailChanges before={base} after={fields} />
      <Diff
        labels={[base ? t("Published") : t("Does not exist"), t("Your version")]}
        before={base?.content ?? ""}
        after={fields.content}
        format={formatOf(draft)}
      />
      <SparedVariants variants={Object.keys(current?.variants ?? {})} />
    </>
  );
}

async function readAndSettle(name: Name): Promise<Config | null> {
  const current = await readConfig(name);
  settle(name, current);
  return current;
}

interface Props extends Closable {
  drafts: Draft[];
  onPublished: (revision: number) => void;
}

/** Publishes them as one release, over the versions that it shows and no others. */
export function PublishDialog({ drafts, close, onPublished }: Props): ReactNode {
  const [{ namespace }, names] = [useAddress(), drafts.map((it) => it.name)];
  const published = useFresh(["published", names], () => Promise.all(names.map(readAndSettle)));
  const [flaws, setFlaws] = useState<Schemas["SyntaxError"][]>([]);
  const reviews = published.data?.map((current, at) => ({ draft: drafts[at]!, current }));
  const isReady =
    reviews?.every(
      ({ draft, current }) => !isBehind(draft, current) && problemsOf(draft.fields).length === 0,
    ) && reviews.some(({ draft }) => isChanged(draft));

  const publish = async (field: Field) => {
    const changes = reviews!.map(({ draft }) => changeOf(draft));
    try {
      const revision = await release({
        namespace,
        message: field("message"),
        changes,
        checkSyntax: !field("anyway"),
      });
      await refreshConfigs();
      for (const sent of drafts) {
        const now = kept.get()[idOf(sent.name)];
        if (now && (now === sent || !isChanged(now))) discard(sent.name);
      }
      onPublished(revision);
    } catch (error) {
      const { conflicts, syntaxErrors } = error instanceof Failure ? error.problem : {};
      if (!conflicts && !syntaxErrors) throw error;
      setFlaws(syntaxErrors ?? []);
      await published.refetch();
      return "stay";
    }
  };
  return (
    <Dialog
      title={t("Publish {n:config|configs} to {namespace}", { n: drafts.length, namespace })}
      action={t("Publish")}
      done={t("Published.")}
      run={publish}
      close={close}
      isWide
      isBlocked={!isReady}
    >
      <Loaded query={published}>
        {() =>
          reviews?.map((review) => (
            <Stack key={idOf(review.draft.name)} gap={6}>
              <Text fw={600}>
                <Breakable>{pathOf(review.draft.name)}</Breakable>
              </Text>
              {isBehind(review.draft, review.current) ? <Conflict {...review} /> : <Review {...review} />}
            </Stack>
          ))
        }
      </Loaded>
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
