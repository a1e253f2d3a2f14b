/** What the editor and the list of drafts both show. */

import { Alert, Button, Group, Text, type ButtonProps } from "@mantine/core";
import type { ReactNode } from "react";
import type { Name } from "../api/client";
import { useStore } from "../state/store";
import { t, time } from "../text";
import { pathOf } from "../ui/bits";
import { Dialog, Opener } from "../ui/Dialog";
import { idOf, type Draft } from "./draft";
import { bringHere, drafts, elsewhere, saving, type Kept } from "./storage";

/** The user's, in any tab and namespace. */
export function useAllDrafts(): Draft[] {
  return [...Object.values(useStore(drafts)), ...useStore(elsewhere).map((it) => it.draft)];
}

/** Those in which the user has a draft, in any tab. */
export function useDraftNamespaces(): string[] {
  return [...new Set(useAllDrafts().map(({ name }) => name.namespace))].sort();
}

export function DiscardButton({
  name,
  discard,
  size,
}: {
  name: Name;
  discard: () => void;
  size?: ButtonProps["size"];
}): ReactNode {
  return (
    <Opener label={t("Discard")} about={pathOf(name)} size={size}>
      {(close) => (
        <Dialog
          title={t("Discard the draft")}
          action={t("Discard")}
          done={t("The draft is discarded.")}
          isDestructive
          close={close}
          run={discard}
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

export function BringButton({ kept }: { kept: Kept }): ReactNode {
  const hasOwn = idOf(kept.draft.name) in useStore(drafts);
  return (
    <Button variant="default" size="compact-xs" onClick={() => bringHere(kept)}>
      {hasOwn ? t("Swap with the draft here") : t("Bring it here")}
    </Button>
  );
}

export function OtherDraftNotice({ name }: { name: Name }): ReactNode {
  const newest = useStore(elsewhere).find(({ draft }) => idOf(draft.name) === idOf(name));
  if (!newest) return null;
  return (
    <Alert color="gray" p="xs">
      <Group justify="space-between" gap="xs">
        <Text>
          {t("You have another draft of this config, last edited {time}.", {
            time: time(newest.at),
          })}
        </Text>
        <BringButton kept={newest} />
      </Group>
    </Alert>
  );
}

export function SavingState(): ReactNode {
  const state = useStore(saving);
  const texts = {
    saved: t("Saved in this browser."),
    saving: t("Saving…"),
    failed: t("This browser cannot store your drafts. A reload would lose your latest edits."),
  };
  return <Text c={state === "failed" ? "var(--mantine-color-error)" : "dimmed"}>{texts[state]}</Text>;
}
