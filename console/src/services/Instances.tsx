import { Badge, Button, Stack, Text } from "@mantine/core";
import { useState, type ReactNode } from "react";
import { t } from "../text";
import { Loaded } from "../ui/Loaded";
import { Empty } from "../ui/Page";
import { PagedRows, type Column } from "../ui/Rows";
import { addressOf, labelOf, Metadata, Overridden } from "./bits";
import { EditDialog, OfflineDialog, OnlineDialog, ResetDialog, type InstanceDialog } from "./dialogs";
import { useService, type Instance, type ServiceName } from "./queries";

function withNote(text: string, note?: string | null): ReactNode {
  return (
    <>
      {text}
      <Text size="xs" c="dimmed" truncate maw="12rem" title={note ?? undefined}>
        {note}
      </Text>
    </>
  );
}

function marked({ overridden }: Instance, field: string, value: ReactNode): ReactNode {
  return (
    <Stack gap={4} align="flex-start">
      {value}
      {overridden.includes(field) && <Overridden />}
    </Stack>
  );
}

function health({ healthy }: Instance): ReactNode {
  return <Badge color={healthy ? "teal" : "red"}>{healthy ? t("Healthy") : t("Unhealthy")}</Badge>;
}

function state(instance: Instance): ReactNode {
  const value = instance.enabled ? t("Online") : <Badge color="gray">{t("Offline")}</Badge>;
  return marked(instance, "enabled", value);
}

function owner({ owner, connection }: Instance): ReactNode {
  const labels: Record<string, string> = {
    connection: t("gRPC connection"),
    beats: t("Heartbeats"),
    persistent: t("Persistent"),
  };
  return withNote(labels[owner] ?? owner, connection);
}

export function Instances({ name }: { name: ServiceName }): ReactNode {
  const service = useService(name);
  // A dialog is not in its row, because a refresh may take the row away while somebody types.
  const [opened, open] = useState<{ Dialog: InstanceDialog; instance: Instance }>();
  const button = (label: string, Dialog: InstanceDialog, instance: Instance) => (
    <Button
      variant="default"
      size="compact-xs"
      aria-label={`${label} ${labelOf(instance)}`}
      onClick={() => open({ Dialog, instance })}
    >
      {label}
    </Button>
  );
  const actions = (it: Instance) => (
    <>
      {button(t("Edit"), EditDialog, it)}
      {it.enabled
        ? button(t("Take offline"), OfflineDialog, it)
        : button(t("Bring online"), OnlineDialog, it)}
      {it.overridden.length > 0 && button(t("Reset"), ResetDialog, it)}
    </>
  );
  const columns: Column<Instance>[] = [
    { head: t("Address"), isTight: true, cell: (it) => withNote(addressOf(it), it.cluster) },
    { head: t("Health"), isTight: true, cell: health },
    { head: t("State"), isTight: true, cell: state },
    { head: t("Weight"), isTight: true, cell: (it) => marked(it, "weight", it.weight) },
    { head: t("Owner"), isTight: true, cell: owner },
    { head: t("Metadata"), cell: (it) => <Metadata metadata={it.metadata} overridden={it.overridden} /> },
    ...(service.data?.mayWrite ? [{ cell: actions }] : []),
  ];
  const list = (instances: Instance[]) => {
    if (instances.length === 0)
      return <Empty title={t("No instances")} about={t("The timeline may say where they went.")} />;
    return (
      <PagedRows
        rows={instances}
        id={labelOf}
        text={labelOf}
        searchLabel={t("Address or cluster")}
        columns={columns}
      />
    );
  };
  const missing = (
    <Empty
      title={t("This service does not exist")}
      about={t("A service without settings goes with its last instance. The timeline may say why.")}
    />
  );
  return (
    <Stack>
      <Loaded query={service}>{(found) => (found ? list(found.instances) : missing)}</Loaded>
      {opened && service.data !== undefined && (
        <opened.Dialog name={name} instance={opened.instance} close={() => open(undefined)} />
      )}
    </Stack>
  );
}
