/** What the editor and both sides of a diff have in common. */

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { xml } from "@codemirror/lang-xml";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { properties } from "@codemirror/legacy-modes/mode/properties";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { getNonce } from "get-nonce";
import { t } from "../text";
import { dressed, type Form } from "./form";

const LANGUAGES: Record<string, () => Extension> = {
  yaml,
  json,
  xml,
  html: xml,
  toml: () => StreamLanguage.define(toml),
  properties: () => StreamLanguage.define(properties),
};

const highlights = HighlightStyle.define([
  {
    tag: [tags.propertyName, tags.tagName, tags.heading, tags.definition(tags.variableName)],
    color: "var(--code-key)",
  },
  { tag: [tags.string, tags.quote, tags.attributeValue], color: "var(--code-text)" },
  {
    tag: [tags.number, tags.bool, tags.null, tags.atom, tags.attributeName, tags.labelName],
    color: "var(--code-literal)",
  },
  { tag: [tags.comment, tags.meta], color: "var(--code-comment)", fontStyle: "italic" },
]);

const surface = { background: "var(--canvas)", color: "var(--mantine-color-text)" };
const look = EditorView.theme({
  "&.cm-focused": { outline: "2px solid var(--mantine-primary-color-filled)", outlineOffset: "-2px" },
  ".cm-scroller": { fontFamily: "var(--mantine-font-family-monospace)", lineHeight: "1.6" },
  ".cm-content": { caretColor: "var(--mantine-color-text)" },
  ".cm-gutters": { ...surface, color: "var(--mantine-color-dimmed)", border: "none" },
  ".cm-panels, .cm-tooltip, .cm-textfield, .cm-button, .cm-collapsedLines": surface,
  // Many systems have no font for the library's marks.
  ".cm-collapsedLines::before, .cm-collapsedLines::after": { display: "none" },
  "&.cm-merge-a .cm-changedLine": { background: "var(--removed)" },
  "&.cm-merge-a .cm-changedText": { background: "var(--removed-text)" },
  "&.cm-merge-b .cm-changedLine": { background: "var(--added)" },
  "&.cm-merge-b .cm-changedText": { background: "var(--added-text)" },
});

export function highlighting(format: string): Extension {
  return LANGUAGES[format]?.() ?? [];
}

/** It can only be read, unless there is an `onChange`. Tab is left to move the focus. */
export function setup(label: string, form: Form, onChange?: (content: string) => void): Extension {
  return [
    EditorView.cspNonce.of(getNonce() ?? ""),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    EditorState.readOnly.of(!onChange),
    form.lineEnds === "CR+LF" ? EditorState.lineSeparator.of("\n") : [],
    EditorView.updateListener.of(({ docChanged, state }) => {
      if (docChanged) onChange?.(dressed(state.doc.toString(), form));
    }),
    EditorState.phrases.of({
      "$ unchanged lines": t("$ unchanged lines"),

      Find: t("Find"),
      Replace: t("Replace"),
      next: t("Next"),
      previous: t("Previous"),
      all: t("All"),
      replace: t("Replace"),
      "replace all": t("Replace all"),
      "match case": t("Match case"),
      regexp: t("Regular expression"),
      "by word": t("Whole words"),
      close: t("Close"),
    }),
    [lineNumbers(), highlightSpecialChars(), history(), bracketMatching(), search({ top: true })],
    keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
    [syntaxHighlighting(highlights), look],
  ];
}
