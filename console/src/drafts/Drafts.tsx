import { Anchor, Badge, Checkbox, Group, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { Link, useNavigate } from "react-router";
import { to, useAddress } from "../state/address";
import { useStore } from "../state/store";
import { t } from "../text";
import { ConfigLink, pathOf, When } from "../ui/bits";
import { Opener } from "../ui/Dialog";
import { Empty, Page } from "../ui/Page";
import { PagedRows } from "../ui/Rows";
import { BringButton, DiscardButton, SavingState, useDraftNamespaces } from "./bits";
import { idOf, type Draft } from "./draft";
import { PublishDialog } from "./PublishDialog";
import { discard, discardElsewhere, drafts, elsewhere, keep, type Kept } from "./storage";

function FromOtherTabs(): ReactNode {
  const { namespace } = useAddress();
  const rows = useStore(elsewhere).filter(({ draft }) => draft.name.namespace === namespace);
  if (rows.length === 0) return null;
  const actions = (kept: Kept) => (
    <>
      <BringButton kept={kept} />
      <DiscardButton name={kept.draft.name} discard={() => discardElsewhere(kept)} size="compact-xs" />
    </>
  );
  return (
    <>
      <Title order={2}>{t("From other tabs, or set aside")}</Title>
      <PagedRows
        list="others"
        rows={rows}
        id={(it) => it.key}
        text={(it) => pathOf(it.draft.name)}
        columns={[
          { head: t("Config"), cell: (it) => <ConfigLink name={it.draft.name} /> },
          { head: t("Changed"), isTight: true, cell: (it) => <When at={new Date(it.at).toISOString()} /> },
          { cell: actions },
        ]}
      />
    </>
  );
}

function OtherNamespaces(): ReactNode {
  const { namespace } = useAddress();
  const others = useDraftNamespaces().filter((it) => it !== namespace);
  if (others.length === 0) return null;
  return (
    <Group gap="xs" fz="sm">
      <Text>{t("You also have drafts in:")}</Text>
      {others.map((namespace) => (
        <Anchor key={namespace} component={Link} to={to("/drafts", { namespace })}>
          {namespace}
        </Anchor>
      ))}
    </Group>
  );
}

export function Drafts(): ReactNode {
  const [{ namespace }, navigate] = [useAddress(), useNavigate()];
  const all = Object.values(useStore(drafts)).filter(({ name }) => name.namespace === namespace);
  const chosen = all.filter((it) => !it.isLeftOut);
  const onPublished = (revision: number) => void navigate(to("/release", { namespace, revision }));
  const publish = all.length > 0 && (
    <Opener label={t("Review and publish")} variant="filled" disabled={chosen.length === 0}>
      {(close) => <PublishDialog drafts={chosen} close={close} onPublished={onPublished} />}
    </Opener>
  );
  const box = (draft: Draft) => (
    <Checkbox
      size="xs"
      aria-label={t("Select {name}", { name: pathOf(draft.name) })}
      checked={!draft.isLeftOut}
      onChange={(event) => keep({ ...draft, isLeftOut: !event.target.checked })}
    />
  );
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
        <>
          <PagedRows
            rows={all}
            id={({ name }) => idOf(name)}
            text={({ name }) => pathOf(name)}
            columns={[
              { head: t("Include"), isTight: true, cell: box },
              { head: t("Config"), cell: ({ name }) => <ConfigLink name={name} /> },
              {
                head: t("Change"),
                isTight: true,
                cell: ({ base }) =>
                  base ? <Badge color="yellow">{t("Edited")}</Badge> : <Badge color="teal">{t("New")}</Badge>,
              },
              {
                cell: ({ name }) => (
                  <DiscardButton name={name} discard={() => discard(name)} size="compact-xs" />
                ),
              },
            ]}
          />
          <SavingState />
        </>
      )}
      <FromOtherTabs />
      <OtherNamespaces />
    </Page>
  );
}
