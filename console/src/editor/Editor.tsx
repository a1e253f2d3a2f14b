import { linter, lintGutter, type Diagnostic } from "@codemirror/lint";
import { Compartment, type Text as Lines } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { Group, Paper, Text } from "@mantine/core";
import { useEffect, useEffectEvent, useRef, useState, type ReactNode } from "react";
import { api, data, type Schemas } from "../api/client";
import { t } from "../text";
import { bare, describe, formOf } from "./form";
import { highlighting, setup } from "./setup";

export interface EditorProps {
  label: string;
  content: string;
  format: string;
  /** Without it, the content is neither edited nor checked. */
  onChange?: (content: string) => void;
  /** The height of the rest of the page. */
  around?: string;
}

type Flaw = Schemas["SyntaxError"];

/** The server's parser decides whether it can be published, so that one is asked. */
async function check(lines: Lines, type: string): Promise<Flaw | "unknown" | undefined> {
  const body = { dataId: "draft", type, content: lines.toString() };
  if (type === "text" || body.content.trim() === "") return undefined;
  return data(api.POST("/quorate/v1/check", { body })).then(
    ({ syntaxErrors }) => syntaxErrors[0],
    () => "unknown",
  );
}

function mark(lines: Lines, { line: number, column, problem }: Flaw): Diagnostic {
  const line = lines.line(Math.min(number, lines.lines));
  const from = line.from + [...line.text].slice(0, column - 1).join("").length;
  return { from, to: line.to, severity: "error", message: problem };
}

const checks = new Compartment();

export default function Editor({ label, content, format, onChange, around }: EditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const shown = useRef<{ view: EditorView; content: string; isEditable: boolean }>(null);
  const [flaw, setFlaw] = useState<Flaw | "unknown">();
  const isEditable = onChange !== undefined;
  const report = useEffectEvent((typed: string) => onChange?.(typed));

  // It starts afresh only for a content that was not typed here.
  useEffect(() => {
    if (shown.current?.content !== content || shown.current.isEditable !== isEditable) {
      shown.current?.view.destroy();
      const onType = (typed: string) => {
        if (shown.current) shown.current.content = typed;
        report(typed);
      };
      const extensions = [setup(label, formOf(content), isEditable ? onType : undefined), checks.of([])];
      const view = new EditorView({ parent: parent.current!, doc: bare(content), extensions });
      shown.current = { view, content, isEditable };
      if (isEditable && content === "") view.focus();
    }
  }, [content, isEditable, label]);

  const configured = useRef<{ view: EditorView; format: string }>(null);
  useEffect(() => {
    const view = shown.current?.view;
    if (!view || (configured.current?.view === view && configured.current.format === format)) return;
    configured.current = { view, format };
    const lint = async ({ state: { doc } }: EditorView) => {
      const found = await check(doc, format);
      if (view.state.doc === doc) setFlaw(found);
      return typeof found === "object" ? [mark(doc, found)] : [];
    };
    const linting = isEditable ? [linter(lint, { delay: 500 }), lintGutter()] : [];
    view.dispatch({ effects: checks.reconfigure([highlighting(format), linting]) });
  });

  useEffect(
    () => () => {
      shown.current?.view.destroy();
      shown.current = null;
    },
    [],
  );

  return (
    <Paper className="editor" style={{ overflow: "hidden", "--around": around }}>
      <div ref={parent} />
      <Group justify="space-between" wrap="nowrap" px="sm" py={4} bg="var(--canvas)">
        <Text size="xs" c="var(--mantine-color-error)" role="status">
          {flaw === "unknown" && t("The syntax could not be checked.")}
          {typeof flaw === "object" &&
            t("Line {line}, column {column}: {problem}", {
              line: String(flaw.line),
              column: String(flaw.column),
              problem: flaw.problem,
            })}
        </Text>
        <Text size="xs" c="dimmed" style={{ whiteSpace: "nowrap" }}>
          {format} · {describe(formOf(content))}
        </Text>
      </Group>
    </Paper>
  );
}
