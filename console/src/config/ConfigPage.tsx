import { Badge, Tabs } from "@mantine/core";
import type { ReactNode } from "react";
import { useConfig, useRights } from "../api/queries";
import { DeleteDialog } from "../configs/DeleteDialog";
import { Rollout } from "../releases/Rollout";
import { DEFAULT_GROUP, useAddress } from "../state/address";
import { drafts, idOf } from "../state/drafts";
import { useStore } from "../state/store";
import { t } from "../text";
import { ReleaseLink, When } from "../ui/bits";
import { Opener } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Beta } from "./Beta";
import { ConfigListeners } from "./ConfigListeners";
import { Content } from "./Content";
import { Versions } from "./Versions";

export function ConfigPage(): ReactNode {
  const { namespace, get, set } = useAddress();
  const name = { namespace, group: get("group") || DEFAULT_GROUP, dataId: get("dataId") };
  const [main, beta, { mayWrite }] = [useConfig(name), useConfig(name, true).data, useRights(name)];
  // A draft can be worked on while the config cannot be read.
  const hasDraft = idOf(name) in useStore(drafts);
  const config = main.data === undefined && hasDraft ? null : main.data;
  const tabs = {
    content: { label: t("Content"), Panel: Content },
    history: { label: t("History"), Panel: Versions },
    beta: { label: t("Gray release"), Panel: Beta },
    listeners: { label: t("Listeners"), Panel: ConfigListeners },
  };
  const about = (
    <>
      {namespace} / {name.group}
      {config && (
        <>
          {" · "}
          <ReleaseLink revision={config.revision} /> · <When at={config.updatedAt} />
          {config.updatedBy && ` · ${config.updatedBy}`}
        </>
      )}
    </>
  );
  const remove = config && mayWrite && (
    <Opener label={t("Delete")}>{(close) => <DeleteDialog configs={[config]} close={close} />}</Opener>
  );
  return (
    <Page key={idOf(name)} title={name.dataId} about={about} actions={remove}>
      {get("published") && <Rollout revision={Number(get("published"))} />}
      <Tabs
        value={get("tab") || "content"}
        keepMounted={false}
        onChange={(tab) => set({ tab, page: null, from: null, to: null })}
      >
        <Tabs.List mb="md">
          {Object.entries(tabs).map(([tab, { label }]) => (
            <Tabs.Tab
              key={tab}
              value={tab}
              rightSection={tab === "beta" && beta && <Badge color="yellow">{t("Running")}</Badge>}
            >
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {Object.entries(tabs).map(([tab, { Panel }]) => (
          <Tabs.Panel key={tab} value={tab}>
            <Loaded query={{ data: config, error: main.error }}>
              {(config) => <Panel name={name} config={config} mayWrite={mayWrite} />}
            </Loaded>
          </Tabs.Panel>
        ))}
      </Tabs>
    </Page>
  );
}
