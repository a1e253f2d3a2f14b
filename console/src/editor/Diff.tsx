import { MergeView } from "@codemirror/merge";
import { EditorView } from "@codemirror/view";
import { Paper, SimpleGrid, Text } from "@mantine/core";
import { useEffect, useEffectEvent, useRef, type ReactNode } from "react";
import { t } from "../text";
import { bare, describe, formOf } from "./form";
import { highlighting, setup } from "./setup";

export interface DiffProps {
  labels: [string, string];
  before: string;
  after: string;
  format: string;
  /** With it, the right side can be edited, and can take changes from the left. */
  onChange?: (after: string) => void;
}

/** The library's own would submit the form around it, and answers only to a mouse. */
function arrow(): HTMLElement {
  const label = t("Take this change");
  const button = Object.assign(document.createElement("button"), {
    type: "button",
    textContent: "→",
    title: label,
    ariaLabel: label,
  });
  button.addEventListener("click", ({ detail: clicks }) => {
    if (clicks === 0) button.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
  });
  return button;
}

export default function Diff({
  labels: [left, right],
  before,
  after,
  format,
  onChange,
}: DiffProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const isEditable = onChange !== undefined;
  const report = useEffectEvent((typed: string) => onChange?.(typed));
  const latest = useEffectEvent(() => after);
  const fixed = isEditable ? null : after;

  useEffect(() => {
    const side = (label: string, content: string, onType?: (typed: string) => void) => ({
      doc: bare(content),
      extensions: [setup(label, formOf(content), onType), highlighting(format), EditorView.lineWrapping],
    });
    const view = new MergeView({
      parent: parent.current!,
      a: side(left, before),
      b: side(right, fixed ?? latest(), fixed === null ? (typed) => report(typed) : undefined),
      highlightChanges: before !== "" && fixed !== "",
      collapseUnchanged: { margin: 3 },
      diffConfig: { scanLimit: 20_000, timeout: 500 },
      revertControls: fixed === null ? "a-to-b" : undefined,
      renderRevertControl: arrow,
    });
    return () => view.destroy();
  }, [left, right, before, fixed, format]);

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
