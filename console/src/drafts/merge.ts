/** Merges a draft with what somebody else has published, by the version that both began from. */

import { diff3Merge } from "node-diff3";
import { bare, dressed, formOf, type Form } from "../editor/form";
import { changedDetails, type Base, type Detail, type Draft, type Fields } from "./draft";

export type Side = "theirs" | "mine" | "both";

/** Lines that both sides have changed, each in its own way. */
export interface Collision {
  /** In their version, from 1. */
  line: number;
  theirs: string[];
  mine: string[];
}

export interface Merge {
  collisions: Collision[];
  /** The details that collide. */
  details: Detail[];
  /** Takes the side for each of those. */
  resolve: (sideOf: (it: Collision | Detail) => Side) => Fields;
}

/** To diff3, changes of neighbouring lines collide. With the line ends as items between them, they do not. */
function mergeNeighbours(mine: string[], base: string[], theirs: string[]): string[] | undefined {
  if ([mine, base, theirs].some((lines) => lines.length === 0)) return undefined;
  const spaced = (lines: string[]) => lines.flatMap((line) => ["\n", line]).slice(1);
  const regions = diff3Merge(spaced(mine), spaced(base), spaced(theirs));
  // Beside an inserted or a deleted line, it is a guess which line became which.
  const isSure = mine.length === base.length || theirs.length === base.length;
  if (!isSure || regions.some(({ conflict }) => conflict)) return undefined;
  return regions
    .flatMap(({ ok = [] }) => ok)
    .join("")
    .split("\n");
}

export function mergeOf(draft: Draft, current: Base): Merge {
  const [mine, base, theirs] = [draft.fields.content, draft.base?.content ?? "", current.content];
  // If any side mixes line ends, each line keeps its own.
  const isMixed = [mine, base, theirs].some((it) => formOf(it).lineEnds === "CR+LF");
  const linesOf = (content: string) => (content ? bare(content).split(isMixed ? "\n" : /\r?\n/) : []);
  const parts = diff3Merge(linesOf(mine), linesOf(base), linesOf(theirs)).map(({ ok, conflict }) => {
    if (!conflict) return ok;
    const { a, o, b, bIndex } = conflict;
    return mergeNeighbours(a, o, b) ?? { line: bIndex + 1, theirs: b, mine: a };
  });
  const changed = <K extends keyof Form>(trait: K) =>
    formOf(formOf(mine)[trait] === formOf(base)[trait] ? theirs : mine)[trait];
  const form = { hasMark: changed("hasMark"), lineEnds: isMixed ? ("CR+LF" as const) : changed("lineEnds") };

  const own = changedDetails(draft);
  const details = own.filter((it) => ![draft.base?.[it] ?? "", draft.fields[it]].includes(current[it]));
  return {
    collisions: parts.filter((part): part is Collision => !Array.isArray(part)),
    details,
    resolve(sideOf) {
      const lines = parts.flatMap((part) =>
        Array.isArray(part) ? part : { ...part, both: [...part.theirs, ...part.mine] }[sideOf(part)],
      );
      const kept = own.filter((it) => !details.includes(it) || sideOf(it) === "mine");
      return {
        ...current,
        ...Object.fromEntries(kept.map((it) => [it, draft.fields[it]])),
        content: dressed(lines.join("\n"), form),
      };
    },
  };
}
