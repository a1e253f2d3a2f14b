import { Alert, Tabs } from "@mantine/core";
import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { DEFAULT_GROUP, useAddress } from "../state/address";
import { t } from "../text";
import { Page } from "../ui/Page";
import { Metadata } from "./bits";
import { Instances } from "./Instances";
import { useService } from "./queries";
import { Subscribers } from "./Subscribers";
import { Timeline } from "./Timeline";

export function ServicePage(): ReactNode {
  const { namespace, get, set } = useAddress();
  const name = { namespace, group: get("group") || DEFAULT_GROUP, service: get("service") };
  const service = useService(name).data;
  // A service that does not exist may still have subscribers and a timeline.
  const tabs = {
    instances: { label: t("Instances"), Panel: Instances },
    subscribers: { label: t("Subscribers"), Panel: Subscribers },
    timeline: { label: t("Timeline"), Panel: Timeline },
  };
  const percent = (service?.protectThreshold ?? 0) * 100;
  const about = (
    <>
      {namespace} / {name.group}
      {percent > 0 && ` · ${t("Protection threshold: {percent}%", { percent })}`}
      {service && <Metadata metadata={service.metadata} />}
    </>
  );
  return (
    <Page key={`${name.group} ${name.service}`} title={name.service} about={about}>
      {service?.protected && (
        <Alert color="yellow" icon={<TriangleAlert />} title={t("Protection is active")}>
          {t(
            "At most {percent}% of the online instances are healthy, so clients are told that all are, and also call the unhealthy ones. This page shows their true health.",
            { percent },
          )}
        </Alert>
      )}
      <Tabs
        value={get("tab") || "instances"}
        keepMounted={false}
        onChange={(tab) => set({ tab, search: null, page: null })}
      >
        <Tabs.List mb="md">
          {Object.entries(tabs).map(([tab, { label }]) => (
            <Tabs.Tab key={tab} value={tab}>
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {Object.entries(tabs).map(([tab, { Panel }]) => (
          <Tabs.Panel key={tab} value={tab}>
            <Panel name={name} />
          </Tabs.Panel>
        ))}
      </Tabs>
    </Page>
  );
}
