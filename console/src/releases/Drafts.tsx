import { Badge, Checkbox, Text, type ButtonProps } from "@mantine/core";
import { useState, type ReactNode } from "react";
import { useNavigate } from "react-router";
import { to, useAddress } from "../state/address";
import { discard, drafts, idOf, type Draft } from "../state/drafts";
import { useStore } from "../state/store";
import { t } from "../text";
import { ConfigLink, pathOf } from "../ui/bits";
import { Dialog, Opener } from "../ui/Dialog";
import { Empty, Page } from "../ui/Page";
import { Rows } from "../ui/Rows";
import { PublishDialog } from "./PublishDialog";

/** Those of the namespace that is shown. */
export function useDrafts(): Draft[] {
  const { namespace } = useAddress();
  return Object.values(useStore(drafts)).filter(({ name }) => name.namespace === namespace);
}

export function DiscardButton({
  draft: { name },
  size,
}: {
  draft: Draft;
  size?: ButtonProps["size"];
}): ReactNode {
  return (
    <Opener label={t("Discard")} about={pathOf(name)} size={size}>
      {(close) => (
        <Dialog
          title={t("Discard the draft")}
          action={t("Discard")}
          isDestructive
          close={close}
          run={() => Promise.resolve(discard([name]))}
        >
          <Text>
            {t("What you have typed for {name} will be lost. What is published stays.", {
              name: pathOf(name),
            })}
          </Text>
        </Dialog>
      )}
    </Opener>
  );
}

export function Drafts(): ReactNode {
  const [{ namespace }, all, navigate] = [useAddress(), useDrafts(), useNavigate()];
  const [leftOut, setLeftOut] = useState<string[]>([]);
  const chosen = all.filter(({ name }) => !leftOut.includes(idOf(name)));
  const onPublished = (revision: number) => void navigate(to("/release", { namespace, revision }));
  const publish = all.length > 0 && (
    <Opener label={t("Review and publish")} variant="filled" disabled={chosen.length === 0}>
      {(close) => <PublishDialog drafts={chosen} close={close} onPublished={onPublished} />}
    </Opener>
  );
  const box = (draft: Draft) => {
    const id = idOf(draft.name);
    return (
      <Checkbox
        size="xs"
        aria-label={t("Select {name}", { name: pathOf(draft.name) })}
        checked={!leftOut.includes(id)}
        onChange={(event) =>
          setLeftOut(event.target.checked ? leftOut.filter((it) => it !== id) : [...leftOut, id])
        }
      />
    );
  };
  return (
    <Page
      title={t("Drafts")}
      about={t("Edits in this tab that are not published. As one release, all of them apply or none.")}
      actions={publish}
    >
      {all.length === 0 ? (
        <Empty
          title={t("No drafts in {namespace}", { namespace })}
          about={t(
            "Edit several configs without publishing them. They gather here, to be published together.",
          )}
        />
      ) : (
        <Rows
          rows={all}
          id={({ name }) => idOf(name)}
          columns={[
            { head: t("Include"), isTight: true, cell: box },
            { head: t("Config"), cell: ({ name }) => <ConfigLink name={name} /> },
            {
              head: t("Change"),
              cell: ({ base }) =>
                base ? <Badge color="yellow">{t("Edited")}</Badge> : <Badge color="teal">{t("New")}</Badge>,
            },
            { cell: (draft) => <DiscardButton draft={draft} size="compact-xs" /> },
          ]}
        />
      )}
    </Page>
  );
}
