import { Alert, Button, Group, Text } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Plus, Search } from "lucide-react";
import { memo, useState, type ReactNode } from "react";
import { api, data, type Config, type Schemas } from "../api/client";
import { demand, useRights } from "../api/queries";
import { DEFAULT_GROUP, useAddress } from "../state/address";
import { t } from "../text";
import { ConfigLink, subjectOf } from "../ui/bits";
import { Opener } from "../ui/Dialog";
import { anywhere, Filter, useFilter } from "../ui/Filter";
import { Loaded } from "../ui/Loaded";
import { Empty, Page } from "../ui/Page";
import { Pager, positionsOf, usePage } from "../ui/Pager";
import { Snippet } from "../ui/Snippet";
import { DeleteDialog } from "./DeleteDialog";
import { ExportDialog } from "./ExportDialog";
import { List } from "./List";
import { NewDialog } from "./NewDialog";
import { CloneDialog, ImportDialog } from "./transfers";

function VariantsOnly({ subjects }: { subjects: Schemas["Subject"][] }): ReactNode {
  return (
    <Alert color="gray" title={t("These variants have no main content")}>
      {subjects.map((it) => (
        <div key={subjectOf(it)}>
          <ConfigLink name={it} tab="beta">
            {subjectOf(it)}
          </ConfigLink>
        </div>
      ))}
    </Alert>
  );
}

const Filters = memo(function Filters(): ReactNode {
  return (
    <Group gap="xs" role="search">
      <Filter name="name" label={t("Data id")} flex="2 1 12rem" leftSection={<Search size={16} />} />
      <Filter name="group" label={t("Group")} />
      <Filter name="app" label={t("App")} />
      <Filter name="tag" label={t("Tag")} />
      <Filter name="content" label={t("Content")} flex="2 1 10rem" />
    </Group>
  );
});

export function Configs(): ReactNode {
  const { namespace } = useAddress();
  const { mayWrite, admin } = useRights({ namespace });
  const [chosen, choose] = useState<Config[]>([]);
  const filters = {
    dataId: anywhere(useFilter("name")),
    group: anywhere(useFilter("group")),
    appName: anywhere(useFilter("app")),
    tag: useFilter("tag"),
    content: anywhere(useFilter("content")),
  };
  const isFiltered = Object.values(filters).some(Boolean);
  const query = { namespace, ...filters, ignoreCase: true, ...positionsOf(usePage()) };
  const found = useQuery({
    queryKey: ["configs", query],
    queryFn: async ({ signal }) => {
      const page = await data(api.GET("/quorate/v1/configs", { params: { query }, signal }));
      if (page.total === 0) await demand("mayReadConfigs", namespace);
      return page;
    },
    placeholderData: keepPreviousData,
  });

  const create = mayWrite && (
    <Opener label={t("New config")} variant="filled" leftSection={<Plus size={16} />}>
      {(close) => <NewDialog close={close} />}
    </Opener>
  );
  const actions = (
    <>
      {mayWrite && <Opener label={t("Import")}>{(close) => <ImportDialog close={close} />}</Opener>}
      {found.data && (
        <Opener label={t("Export")}>{(close) => <ExportDialog configs={chosen} close={close} />}</Opener>
      )}
      {create}
    </>
  );
  const empty = isFiltered ? (
    <Empty
      title={admin ? t("Nothing matches") : t("Nothing that you may read matches")}
      about={t("Try fewer words. A * stands for any text, and a tag must match whole.")}
    />
  ) : (
    <Empty
      title={admin ? t("No configs here yet") : t("No configs here that you may read")}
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
      <Filters />
      {found.data && chosen.length > 0 && (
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
        {({ configs, total, variantsOnly }) => (
          <>
            {variantsOnly && <VariantsOnly subjects={variantsOnly} />}
            {total === 0 && !variantsOnly && empty}
            {configs.length > 0 && <List configs={configs} chosen={chosen} choose={choose} />}
            <Pager total={total} isWaiting={found.isPlaceholderData} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
