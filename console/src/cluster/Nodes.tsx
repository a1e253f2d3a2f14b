import { Badge, Group, Paper, SimpleGrid, Text, ThemeIcon } from "@mantine/core";
import { Crown, Server, ServerOff } from "lucide-react";
import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { number, t, time } from "../text";
import { ServerWords } from "../ui/Trouble";
import { NodeLink } from "./NodeLink";

type Node = Schemas["Node"];

function standing({ voter, reachable, vitals }: Node): [string, string] {
  if (!vitals) return reachable ? ["gray", t("Reachable")] : ["red", t("Unreachable")];
  if (vitals.trouble) return ["red", t("Not serving")];
  if (vitals.leads) return ["indigo", t("Leader")];
  return ["teal", voter ? t("Follower") : t("Learner")];
}

function Card({ node, newest, isStale }: { node: Node; newest: number; isStale?: boolean }): ReactNode {
  const [[colour, label], { vitals }] = [isStale ? ["gray", t("Not known")] : standing(node), node];
  const Icon = !node.reachable ? ServerOff : vitals?.leads && !isStale ? Crown : Server;
  const facts = vitals && [
    [t("Term"), number(vitals.term)],
    [t("Applied revision"), String(vitals.appliedIndex)],
    [t("Lag"), t("{n:entry|entries}", { n: newest - vitals.appliedIndex })],
    [t("gRPC connections"), number(vitals.connections)],
    [t("Held HTTP polls"), number(vitals.polls)],
    [t("Last check"), vitals.verifiedAt ? time(vitals.verifiedAt) : t("Not yet")],
  ];
  return (
    <Paper p="md" component="section" aria-label={node.node}>
      <Group gap="xs" mb={facts ? "sm" : 0}>
        <ThemeIcon variant="light" color={colour} size="lg">
          <Icon size={18} />
        </ThemeIcon>
        <Text fw={600} mr="auto">
          <NodeLink node={node.node} />
        </Text>
        <Badge color={colour} flex="none">
          {label}
        </Badge>
      </Group>
      {facts?.map(([name, value]) => (
        <Group key={name} justify="space-between" gap={0} py={3}>
          <Text c="dimmed">{name}</Text>
          <Text ml="auto" c={isStale ? "dimmed" : undefined}>
            {value}
          </Text>
        </Group>
      ))}
      {vitals?.trouble && <ServerWords>{vitals.trouble}</ServerWords>}
    </Paper>
  );
}

export function Nodes({
  nodes,
  isStale,
  columns = 3,
}: {
  nodes: Node[];
  isStale?: boolean;
  columns?: number;
}): ReactNode {
  const newest = Math.max(...nodes.map((it) => it.vitals?.appliedIndex ?? 0));
  return (
    <SimpleGrid cols={{ base: 1, md: columns }}>
      {nodes.map((node) => (
        <Card key={node.node} node={node} newest={newest} isStale={isStale} />
      ))}
    </SimpleGrid>
  );
}
