import { Affix, Alert } from "@mantine/core";
import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { Store, useStore } from "../state/store";

const SHOWN_MS = 5000;

const shown = new Store("");
let ending: number | undefined;

export function confirmDone(text: string): void {
  shown.set(text);
  clearTimeout(ending);
  ending = window.setTimeout(() => shown.set(""), SHOWN_MS);
}

/** It is always there, since a screen reader announces only what changes in it. */
export function Confirmation(): ReactNode {
  const text = useStore(shown);
  return (
    <Affix position={{ top: 60, right: 16 }} zIndex={300} role="status" style={{ pointerEvents: "none" }}>
      {text && (
        <Alert role="none" color="teal" variant="default" icon={<Check />} p="sm" maw="22rem">
          {text}
        </Alert>
      )}
    </Affix>
  );
}
