import { Badge, Button, Group, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, once, release, type Config, type Schemas } from "../api/client";
import { useConfig } from "../api/queries";
import { Diff } from "../editor";
import { ForcibleDialog } from "../releases/ForcibleDialog";
import { MessageField } from "../releases/MessageField";
import { useAddress } from "../state/address";
import { baseOf, drafts, formatOf, idOf, keep, rebased } from "../state/drafts";
import { t } from "../text";
import { Lines, pathOf } from "../ui/bits";
import { Dialog, Opener, type Field } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Empty } from "../ui/Page";
import { BetaDialog } from "./BetaDialog";
import type { TabProps } from "./tab";

function Running({ name, config, mayWrite, beta }: TabProps & { beta: Config }): ReactNode {
  const { set } = useAddress();
  const draft = { name, base: baseOf(beta), fields: baseOf(beta) };
  const diff = (
    <Diff
      labels={[t("Main content"), t("Beta")]}
      before={config?.content ?? ""}
      after={draft.fields.content}
      format={formatOf(draft)}
    />
  );
  const conditions = { ifRevision: beta.revision, ifMainRevision: config?.revision ?? 0 };
  const promote = async (asked: Schemas["Rollback"]) => {
    // It has been checked, or let through, as a beta.
    const body = { ...name, ...conditions, ...asked, checkSyntax: false };
    const published = await once(body, (header) =>
      api.POST("/quorate/v1/config/promote", { body, params: { header } }),
    );
    const [own, { content }] = [drafts.get()[idOf(name)], beta];
    if (own && own.fields.content === content)
      keep(rebased(own, { ...(config ?? beta), content, revision: published }));
    set({ published, tab: null });
  };
  const stop = async (field: Field) => {
    const { namespace, group, dataId } = name;
    const changes = [{ group, dataId, beta: true, delete: true, ...conditions }];
    set({ published: await release({ namespace, message: field("message"), changes }) });
  };
  const explain = () => (
    <Text mt="sm">
      {t("The main content was published after the beta began. The diff above shows what would replace it.")}
    </Text>
  );
  const [addresses, path] = [beta.betaIps ?? [], { name: pathOf(name) }];
  return (
    <Stack>
      <Group gap={6}>
        <Text>{t("The beta is served to:")}</Text>
        {addresses.map((address) => (
          <Badge key={address} color="yellow" size="lg">
            {address}
          </Badge>
        ))}
      </Group>
      {diff}
      {mayWrite && (
        <Group justify="flex-end" gap="xs">
          {config && (
            <Opener label={t("Change addresses")}>
              {(close) => <BetaDialog draft={draft} main={config} isRunning close={close} />}
            </Opener>
          )}
          <Opener label={t("Stop the beta")}>
            {(close) => (
              <Dialog
                title={t("Stop the beta of {name}", path)}
                action={t("Stop the beta")}
                isDestructive
                run={stop}
                close={close}
              >
                <Text>
                  {t("The beta's content is deleted, and these clients go back to the main content:")}
                </Text>
                <Lines>{addresses.join("\n")}</Lines>
                <MessageField />
              </Dialog>
            )}
          </Opener>
          <Opener label={t("Promote")} variant="filled">
            {(close) => (
              <ForcibleDialog
                title={t("Give everybody the beta of {name}", path)}
                action={t("Promote")}
                run={promote}
                explain={explain}
                close={close}
              >
                {diff}
              </ForcibleDialog>
            )}
          </Opener>
        </Group>
      )}
    </Stack>
  );
}

export function Beta(props: TabProps): ReactNode {
  const [{ set }, query] = [useAddress(), useConfig(props.name, true)];
  const edit = props.mayWrite && (
    <Button variant="default" onClick={() => set({ tab: null })}>
      {t("Edit the content")}
    </Button>
  );
  return (
    <Loaded query={query}>
      {(beta) =>
        beta ? (
          <Running {...props} beta={beta} />
        ) : (
          <Empty
            title={t("No beta is running")}
            about={t(
              "A beta gives a new content to a few clients first. Edit the content, then choose “Try as a beta”.",
            )}
            actions={edit}
          />
        )
      }
    </Loaded>
  );
}
