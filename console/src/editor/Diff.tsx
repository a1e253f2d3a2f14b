import { MergeView } from "@codemirror/merge";
import { EditorView } from "@codemirror/view";
import { Paper, SimpleGrid, Text } from "@mantine/core";
import { useEffect, useRef, type ReactNode } from "react";
import { t } from "../text";
import { bare, describe, formOf } from "./form";
import { highlighting, setup } from "./setup";

export interface DiffProps {
  labels: [string, string];
  before: string;
  after: string;
  format: string;
}

export default function Diff({ labels: [left, right], before, after, format }: DiffProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const side = (label: string, content: string) => ({
      doc: bare(content),
      extensions: [setup(label, formOf(content)), highlighting(format), EditorView.lineWrapping],
    });
    const view = new MergeView({
      parent: parent.current!,
      a: side(left, before),
      b: side(right, after),
      highlightChanges: before !== "" && after !== "",
      collapseUnchanged: { margin: 3 },
      diffConfig: { scanLimit: 20_000, timeout: 500 },
    });
    return () => view.destroy();
  }, [left, right, before, after, format]);

  // Neither shows in the lines.
  const forms = [before, after].map((content) => describe(formOf(content)));
  const showsForms = before !== "" && after !== "" && forms[0] !== forms[1];
  return (
    <Paper style={{ overflow: "hidden" }}>
      <SimpleGrid cols={2} px="sm" py={4} bg="var(--canvas)">
        {[left, right].map((label, side) => (
          <Text key={side} size="xs" fw={600}>
            {label}
            {showsForms && ` · ${forms[side]}`}
            {side === 1 && before === after && ` · ${t("the content is the same")}`}
          </Text>
        ))}
      </SimpleGrid>
      <div ref={parent} />
    </Paper>
  );
}
