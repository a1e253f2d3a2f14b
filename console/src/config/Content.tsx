import { Alert, Button, Group, NativeSelect, Stack, Text, TextInput } from "@mantine/core";
import { useState, type ReactNode } from "react";
import { Link } from "react-router";
import { Editor } from "../editor";
import { DiscardButton } from "../releases/Drafts";
import { PublishDialog } from "../releases/PublishDialog";
import { to, useAddress } from "../state/address";
import {
  baseOf,
  drafts,
  formatOf,
  idOf,
  isBehind,
  keep,
  TYPES,
  type Draft,
  type Fields,
} from "../state/drafts";
import { useStore } from "../state/store";
import { t } from "../text";
import { Opener } from "../ui/Dialog";
import { Empty } from "../ui/Page";
import { BetaDialog } from "./BetaDialog";
import type { TabProps } from "./tab";

export function Content({ name, config, mayWrite }: TabProps): ReactNode {
  const { get, set } = useAddress();
  const kept = useStore(drafts)[idOf(name)];
  const [isPublishing, setPublishing] = useState(false);
  const base = config && baseOf(config);
  const draft: Draft | null = kept ?? (base && { name, base, fields: base });
  if (!draft) {
    const restore = (
      <Button variant="default" onClick={() => set({ tab: "history" })}>
        {t("Open its history")}
      </Button>
    );
    return (
      <Empty
        title={t("This config does not exist")}
        about={t("If it has been deleted, its history can bring it back.")}
        actions={restore}
      />
    );
  }

  const isEncrypted = Boolean(config?.encryptedDataKey);
  const mayEdit = (mayWrite || kept !== undefined) && !isEncrypted;
  const edit = (fields: Partial<Fields>) => keep({ ...draft, fields: { ...draft.fields, ...fields } });
  const detail = (field: "description" | "appName" | "tags", label: string, flex: number) => (
    <TextInput
      label={label}
      size="xs"
      flex={`${flex} 1 8rem`}
      readOnly={!mayEdit}
      value={draft.fields[field]}
      onChange={(event) => edit({ [field]: event.target.value })}
    />
  );
  const isReady = kept !== undefined && kept.fields.content.trim() !== "";
  const onPublished = (published: number) => set({ published }, true);
  return (
    <Stack gap="sm">
      {kept && config && (kept.isContested || isBehind(kept, config)) && (
        <Alert color="yellow">
          {t(
            "Somebody has published this config since you began. You will see both versions before you publish.",
          )}
        </Alert>
      )}
      <Group gap="xs">
        <NativeSelect
          label={t("Type")}
          size="xs"
          w="8rem"
          disabled={!mayEdit}
          data={[...new Set([...TYPES, draft.fields.type])]}
          value={draft.fields.type}
          onChange={(event) => edit({ type: event.target.value })}
        />
        {detail("description", t("Description"), 3)}
        {detail("appName", t("App"), 1)}
        {detail("tags", t("Tags (comma-separated)"), 1)}
      </Group>
      <Editor
        label={t("Content")}
        content={draft.fields.content}
        format={formatOf(draft)}
        around={get("published") ? "28.5rem" : "22.5rem"}
        onChange={mayEdit ? (content) => edit({ content }) : undefined}
      />
      {mayEdit ? (
        <Group gap="xs">
          <Text c="dimmed" flex={1}>
            {kept &&
              (drafts.isSaved
                ? t("Your draft is kept in this tab.")
                : t("Your draft is too large to outlive a reload of this tab."))}
          </Text>
          {kept && <DiscardButton draft={kept} />}
          {kept && (
            <Button variant="default" component={Link} to={to("/drafts", { namespace: name.namespace })}>
              {t("Publish with others")}
            </Button>
          )}
          {config && (
            <Opener label={t("Try as a beta")} disabled={!isReady}>
              {(close) => <BetaDialog draft={draft} main={config} close={close} />}
            </Opener>
          )}
          <Button disabled={!isReady} onClick={() => setPublishing(true)}>
            {t("Review and publish")}
          </Button>
        </Group>
      ) : (
        <Text c="dimmed">
          {isEncrypted
            ? t("It is encrypted, so publish it through its own client.")
            : t("You may read this config, but not change it.")}
        </Text>
      )}
      {isPublishing && (
        <PublishDialog drafts={[draft]} close={() => setPublishing(false)} onPublished={onPublished} />
      )}
    </Stack>
  );
}
