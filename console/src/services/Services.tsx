import { Anchor, Badge, Box } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Schemas } from "../api/client";
import { to, useAddress } from "../state/address";
import { number, t } from "../text";
import { Breakable } from "../ui/bits";
import { SearchBox, useFilter } from "../ui/Filter";
import { Loaded } from "../ui/Loaded";
import { Empty, Page } from "../ui/Page";
import { Pager, positionsOf, usePage } from "../ui/Pager";
import { Rows } from "../ui/Rows";
import { useServices } from "./queries";

type Summary = Schemas["ServiceSummary"];

function link({ namespace, group, service }: Summary): ReactNode {
  return (
    <Box fw={500} miw="8rem">
      <Anchor component={Link} to={to("/service", { namespace, group, service })}>
        <Breakable>{service}</Breakable>
      </Anchor>
    </Box>
  );
}

function state(service: Summary): ReactNode {
  if (service.instances === 0) return <Badge color="gray">{t("No instances")}</Badge>;
  if (service.offline === service.instances) return <Badge color="gray">{t("Offline")}</Badge>;
  if (service.protected) return <Badge color="red">{t("Protection is active")}</Badge>;
  if (service.healthy === service.instances) return <Badge color="teal">{t("Healthy")}</Badge>;
  return (
    <Badge color={service.healthy === 0 ? "red" : "yellow"}>
      {t("{n} unhealthy", { n: service.instances - service.healthy })}
    </Badge>
  );
}

export function Services(): ReactNode {
  const [{ namespace }, search] = [useAddress(), useFilter("search")];
  const found = useServices({ namespace, search, ...positionsOf(usePage()) });
  const empty = search ? (
    <Empty title={t("Nothing matches")} about={t("Try a part of a service's name or group.")} />
  ) : (
    <Empty
      title={t("No services here yet")}
      about={t("A service that you may read appears here as soon as a client registers an instance of it.")}
    />
  );
  return (
    <Page
      title={t("Services")}
      about={found.data && t("{n:service|services} in {namespace}", { n: found.data.total, namespace })}
    >
      <SearchBox label={t("Service or group")} />
      <Loaded query={found}>
        {({ services, total }) => (
          <>
            {total === 0 && empty}
            {services.length > 0 && (
              <Rows
                rows={services}
                id={(it) => `${it.group} ${it.service}`}
                columns={[
                  { head: t("Service"), cell: link },
                  { head: t("Group"), cell: (it) => <Box miw="8rem">{it.group}</Box> },
                  { head: t("State"), isTight: true, cell: state },
                  { head: t("Instances"), isTight: true, cell: (it) => number(it.instances) },
                  { head: t("Healthy"), isTight: true, cell: (it) => number(it.healthy) },
                  { head: t("Offline"), isTight: true, cell: (it) => number(it.offline) },
                ]}
              />
            )}
            <Pager total={total} isWaiting={found.isPlaceholderData} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
