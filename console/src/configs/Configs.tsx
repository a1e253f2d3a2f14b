import { Badge, Button, Checkbox, Group, Text } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Plus, Search } from "lucide-react";
import { useState, type ReactNode } from "react";
import { api, data, type Config } from "../api/client";
import { useRights } from "../api/queries";
import { DEFAULT_GROUP, useAddress } from "../state/address";
import { drafts, idOf } from "../state/drafts";
import { useStore } from "../state/store";
import { t } from "../text";
import { ConfigLink, pathOf, When } from "../ui/bits";
import { Opener } from "../ui/Dialog";
import { anywhere, Filter, useFilter } from "../ui/Filter";
import { Loaded } from "../ui/Loaded";
import { Empty, Page } from "../ui/Page";
import { PAGE_SIZE, Pager, Rows } from "../ui/Rows";
import { Snippet } from "../ui/Snippet";
import { DeleteDialog } from "./DeleteDialog";
import { NewDialog } from "./NewDialog";
import { CloneDialog, ExportDialog, ImportDialog } from "./transfers";

interface ListProps {
  configs: Config[];
  chosen: Config[];
  choose: (chosen: Config[]) => void;
}

function List({ configs, chosen, choose }: ListProps): ReactNode {
  const pending = useStore(drafts);
  const box = (label: string, these: Config[]) => {
    const others = chosen.filter(({ id }) => !these.some((it) => it.id === id));
    const ticked = chosen.length - others.length;
    return (
      <Checkbox
        size="xs"
        aria-label={label}
        checked={ticked === these.length}
        indeterminate={ticked > 0 && ticked < these.length}
        onChange={(event) => choose(event.target.checked ? [...others, ...these] : others)}
      />
    );
  };
  const name = (config: Config) => (
    <>
      <Group gap="xs" fw={500}>
        <ConfigLink name={config}>{config.dataId}</ConfigLink>
        {idOf(config) in pending && <Badge color="yellow">{t("Draft")}</Badge>}
      </Group>
      <Text size="xs" c="dimmed">
        {config.description}
      </Text>
    </>
  );
  const tags = ({ tags }: Config) => (
    <Group gap={4}>
      {tags?.split(",").map((tag, position) => (
        <Badge key={position} color="gray" maw="10rem">
          {tag}
        </Badge>
      ))}
    </Group>
  );
  const changed = ({ updatedAt, updatedBy }: Config) => (
    <>
      <When at={updatedAt} />
      <Text size="xs" c="dimmed" truncate maw="12rem">
        {updatedBy}
      </Text>
    </>
  );
  return (
    <Rows
      rows={configs}
      id={(it) => it.id}
      columns={[
        {
          head: box(t("Select this page"), configs),
          isTight: true,
          cell: (it) => box(t("Select {name}", { name: pathOf(it) }), [it]),
        },
        { head: t("Data id"), cell: name },
        { head: t("Group"), cell: (it) => it.group },
        { head: t("Type"), isTight: true, cell: (it) => it.type },
        { head: t("App"), cell: (it) => it.appName },
        { head: t("Tags"), cell: tags },
        { head: t("Changed"), isTight: true, cell: changed },
      ]}
    />
  );
}

export function Configs(): ReactNode {
  const { namespace, page, set } = useAddress();
  const { mayWrite } = useRights({ namespace });
  const [ticked, choose] = useState<Config[]>([]);
  const filters = {
    dataId: anywhere(useFilter("name")),
    group: anywhere(useFilter("group")),
    appName: anywhere(useFilter("app")),
    tag: useFilter("tag"),
    content: anywhere(useFilter("content")),
  };
  const query = { namespace, ...filters, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
  const found = useQuery({
    queryKey: ["configs", query],
    queryFn: ({ signal }) => data(api.GET("/quorate/v1/configs", { params: { query }, signal })),
    placeholderData: keepPreviousData,
  });
  const chosen = ticked.map((old) => found.data?.configs.find(({ id }) => id === old.id) ?? old);
  const isFiltered = Object.values(filters).some(Boolean);

  const create = mayWrite && (
    <Opener label={t("New config")} variant="filled" leftSection={<Plus size={16} />}>
      {(close) => <NewDialog close={close} />}
    </Opener>
  );
  const actions = (
    <>
      {mayWrite && <Opener label={t("Import")}>{(close) => <ImportDialog close={close} />}</Opener>}
      <Opener label={t("Export")}>{(close) => <ExportDialog configs={chosen} close={close} />}</Opener>
      {create}
    </>
  );
  const empty = isFiltered ? (
    <Empty
      title={t("Nothing matches")}
      about={t("Try fewer words. A * stands for any text, and a tag must match whole.")}
    />
  ) : (
    <Empty
      title={t("No configs here yet")}
      about={t("Create a config or import a zip from Nacos, then point a client at this server:")}
    >
      <Snippet name={{ namespace, group: DEFAULT_GROUP, dataId: "application.yml" }} />
    </Empty>
  );
  return (
    <Page
      title={t("Configs")}
      about={found.data && t("{n:config|configs} in {namespace}", { n: found.data.total, namespace })}
      actions={actions}
    >
      <Group gap="xs" role="search">
        <Filter name="name" label={t("Data id")} flex="2 1 12rem" leftSection={<Search size={16} />} />
        <Filter name="group" label={t("Group")} />
        <Filter name="app" label={t("App")} />
        <Filter name="tag" label={t("Tag")} />
        <Filter name="content" label={t("Content")} flex="2 1 10rem" />
      </Group>
      {chosen.length > 0 && (
        <Group gap="xs">
          <Text fw={600}>{t("{n} selected", { n: chosen.length })}</Text>
          <Opener size="xs" label={t("Clone")}>
            {(close) => <CloneDialog configs={chosen} close={close} />}
          </Opener>
          {mayWrite && (
            <Opener size="xs" label={t("Delete")}>
              {(close) => <DeleteDialog configs={chosen} close={close} onDone={() => choose([])} />}
            </Opener>
          )}
          <Button size="xs" variant="subtle" onClick={() => choose([])}>
            {t("Clear the selection")}
          </Button>
        </Group>
      )}
      <Loaded query={found}>
        {({ configs, total }) => (
          <>
            {total === 0 && empty}
            {configs.length > 0 && <List configs={configs} chosen={chosen} choose={choose} />}
            <Pager total={total} page={page} turn={(page) => set({ page })} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
