import { Group, Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { number, t } from "../text";

export const POINTS = 60;

/** The newest value is on the right. Null stands for a moment with nothing to measure. */
export function Chart({
  title,
  unit,
  values,
  isStale,
}: {
  isStale: boolean;
  title: string;
  unit: string;
  values: (number | null)[];
}): ReactNode {
  const known = values.filter((value) => value !== null);
  const [most, last] = [Math.max(0, ...known), known.at(-1)];
  const bar = (value: number | null, position: number) => {
    const height = value === null ? 0 : Math.max(0.5, (20 * value) / (most || 1));
    return (
      <rect
        key={position}
        x={POINTS - values.length + position}
        y={20 - height}
        width={0.7}
        height={height}
      />
    );
  };
  return (
    <Paper p="md">
      <Group justify="space-between" align="baseline">
        <Text fw={600}>{title}</Text>
        <Text size="xl" fw={650}>
          {last === undefined || isStale ? "–" : `${number(last)} ${unit}`}
        </Text>
      </Group>
      <svg
        aria-hidden
        viewBox={`0 0 ${POINTS} 20`}
        preserveAspectRatio="none"
        width="100%"
        height={72}
        fill="var(--mantine-color-indigo-5)"
        style={{ borderBottom: "1px solid var(--mantine-color-default-border)" }}
      >
        {values.map(bar)}
      </svg>
      <Text size="xs" c="dimmed">
        {t("Since this page was opened, for up to two minutes. Peak: {most} {unit}", {
          most: last === undefined ? "–" : most,
          unit,
        })}
      </Text>
    </Paper>
  );
}
