import { Alert, Group, Text } from "@mantine/core";
import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { useStatus } from "../api/queries";
import { NodeLink } from "../cluster/NodeLink";
import { t, time } from "../text";
import { ServerWords } from "../ui/Trouble";

/** Says why this node cannot be relied on, and where else to go. */
export function Banner(): ReactNode {
  const { data: status, isError, dataUpdatedAt, errorUpdatedAt } = useStatus();
  if (!status || (status.serving && !isError)) return null;
  const reason = status.reason ?? "";
  const [title, text] = isError
    ? [
        t("This node does not answer"),
        t(
          "What you see is from {time}, {n:second|seconds} ago. Your drafts are kept, and this page goes on when the node is back.",
          {
            time: time(dataUpdatedAt),
            n: Math.round((errorUpdatedAt - dataUpdatedAt) / 1000),
          },
        ),
      ]
    : status.alarm
      ? [
          t("The replicas differ"),
          t("This node has stopped serving. Run quorate status, then quorate resolve. Your drafts are kept."),
        ]
      : [
          reason.startsWith("no quorum") ? t("No quorum") : t("This node is not serving"),
          t("No config can be read or published here now. Your drafts are kept."),
        ];
  const others = status.members.filter((it) => it.node !== status.node);
  return (
    <Alert color="red" variant="filled" icon={<TriangleAlert />} title={title} mb="md" className="banner">
      {/* Its age changes all the time, and is not worth an announcement. */}
      <Text c="inherit" aria-live="off">
        {text}
      </Text>
      {!isError && <ServerWords>{reason}</ServerWords>}
      {others.length > 0 && (
        <Group gap="xs" style={{ rowGap: 0 }}>
          {t("Open this page on another node:")}
          {others.map(({ node }) => (
            <NodeLink key={node} node={node} />
          ))}
        </Group>
      )}
    </Alert>
  );
}
