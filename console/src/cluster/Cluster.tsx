import { Badge, Group, Paper, SimpleGrid, Text, ThemeIcon } from "@mantine/core";
import { Crown, Server, ServerOff } from "lucide-react";
import type { ReactNode } from "react";
import { api, data, type Schemas } from "../api/client";
import { useRights, useStatus } from "../api/queries";
import { useAddress } from "../state/address";
import { number, t, time } from "../text";
import { Dialog, Opener } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Chart } from "./Chart";
import { useSamples } from "./samples";

type Node = Schemas["Node"];

function standing({ voter, reachable, vitals }: Node): [string, string] {
  if (!vitals) return reachable ? ["gray", t("No report")] : ["red", t("Unreachable")];
  if (vitals.trouble) return ["red", t("Not serving")];
  if (vitals.leads) return ["indigo", t("Leader")];
  return ["teal", voter ? t("Follower") : t("Learner")];
}

function Card({ node, newest }: { node: Node; newest: number }): ReactNode {
  const [[colour, label], { vitals }] = [standing(node), node];
  const Icon = !vitals ? ServerOff : vitals.leads ? Crown : Server;
  const facts = [
    [t("Term"), vitals && number(vitals.term)],
    [t("Applied revision"), vitals && String(vitals.appliedIndex)],
    [t("Lag"), vitals && t("{n:entry|entries}", { n: newest - vitals.appliedIndex })],
    [t("gRPC connections"), vitals && number(vitals.connections)],
    [t("Held HTTP polls"), vitals && number(vitals.polls)],
    [t("Last check"), vitals && (vitals.verifiedAt ? time(vitals.verifiedAt) : t("Not yet"))],
  ];
  return (
    <Paper p="md" component="section" aria-label={node.node}>
      <Group gap="xs" mb="sm" wrap="nowrap">
        <ThemeIcon variant="light" color={colour} size="lg">
          <Icon size={18} />
        </ThemeIcon>
        <Text fw={600} flex={1}>
          {node.node}
        </Text>
        <Badge color={colour} flex="none">
          {label}
        </Badge>
      </Group>
      {facts.map(([name, value]) => (
        <Group key={name} justify="space-between" gap={0} py={3}>
          <Text c="dimmed">{name}</Text>
          <Text ml="auto">{value ?? "–"}</Text>
        </Group>
      ))}
      <Text c="var(--mantine-color-error)">{vitals?.trouble}</Text>
    </Paper>
  );
}

export function Cluster(): ReactNode {
  const [samples, status, { namespace }] = [useSamples(), useStatus().data, useAddress()];
  const voters = samples.data?.nodes.filter((it) => it.voter);
  const about =
    voters &&
    t("{up} of {n:voter|voters} reachable from {node}. A quorum takes {needed}.", {
      up: voters.filter((it) => it.reachable).length,
      n: voters.length,
      node: status?.node ?? "",
      needed: Math.floor(voters.length / 2) + 1,
    });
  const verify = useRights({ namespace }).admin && (
    <Opener label={t("Check consistency")}>
      {(close) => (
        <Dialog
          title={t("Check consistency")}
          action={t("Check now")}
          run={() => data(api.POST("/quorate/v1/verify"))}
          close={close}
        >
          <Text>
            {t(
              "Every node hashes its whole state at one revision. One that differs from the majority is rebuilt.",
            )}
          </Text>
        </Dialog>
      )}
    </Opener>
  );
  return (
    <Page title={t("Cluster")} about={about} actions={verify}>
      <Loaded query={samples}>
        {({ nodes, requestsPerSecond, notifyMs }) => (
          <>
            <SimpleGrid cols={{ base: 1, md: 3 }}>
              {nodes.map((node) => (
                <Card
                  key={node.node}
                  node={node}
                  newest={Math.max(...nodes.map((it) => it.vitals?.appliedIndex ?? 0))}
                />
              ))}
            </SimpleGrid>
            <SimpleGrid cols={{ base: 1, md: 2 }}>
              <Chart title={t("Requests to all nodes")} unit="/s" values={requestsPerSecond} />
              <Chart title={t("Notify delay")} unit="ms" values={notifyMs} />
            </SimpleGrid>
          </>
        )}
      </Loaded>
    </Page>
  );
}
