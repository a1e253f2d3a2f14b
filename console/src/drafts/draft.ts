/** What a draft is. */

import type { Config, Name, Schemas } from "../api/client";

export interface Fields {
  content: string;
  type: string;
  description: string;
  appName: string;
  tags: string;
}

export type Base = Fields & { revision: number };

/** An edit that has not been published. */
export interface Draft {
  name: Name;
  /** What it was made from. Null for a new config. */
  base: Base | null;
  fields: Fields;
  /** Unticked in the list of drafts. */
  isLeftOut?: boolean;
  merge?: { before: Draft; isEditedSince?: boolean };
}

export type Detail = (typeof DETAILS)[number];

export const BLANK: Fields = { content: "", type: "text", description: "", appName: "", tags: "" };
export const TYPES = ["yaml", "properties", "json", "toml", "xml", "html", "text"];
export const DETAILS = ["type", "description", "appName", "tags"] as const;

export function idOf({ namespace, group, dataId }: Name): string {
  return `${namespace}/${group}/${dataId}`;
}

export function baseOf(config: Config): Base {
  return {
    revision: config.revision,
    content: config.content ?? "",
    type: config.type,
    description: config.description ?? "",
    appName: config.appName ?? "",
    tags: config.tags ?? "",
  };
}

export function untouched(name: Name, config: Config): Draft {
  const base = baseOf(config);
  return { name, base, fields: base };
}

export function typeOf(dataId: string): string {
  const extension = /\.([^.]*)$/.exec(dataId.toLowerCase())?.[1];
  return extension === "yml" ? "yaml" : (TYPES.find((type) => type === extension) ?? "text");
}

/** Most clients send no type, so the server goes by the extension then. */
export function formatOf({ name, base, fields }: Draft): string {
  const isUnstated = fields.type === base?.type && ["text", "unset"].includes(fields.type);
  return isUnstated ? typeOf(name.dataId) : fields.type;
}

export function changedDetails({ base, fields }: Draft): Detail[] {
  return DETAILS.filter((detail) => fields[detail] !== (base?.[detail] ?? ""));
}

export function isChanged(draft: Draft): boolean {
  return draft.fields.content !== draft.base?.content || changedDetails(draft).length > 0;
}

export function isBehind({ base }: Draft, current: Config | null): boolean {
  return base?.revision !== current?.revision;
}

/** If `current` has all of the draft, as it does after a publish whose answer was lost, it is the new base. */
export function settled(draft: Draft, current: Config | null): Draft {
  if (!current || current.revision <= (draft.base?.revision ?? 0)) return draft;
  const now = untouched(draft.name, current);
  const own = ["content" as const, ...changedDetails(draft)];
  return own.every((field) => draft.fields[field] === now.fields[field]) ? now : draft;
}

export function changeOf(draft: Draft): Schemas["NewChange"] {
  const { name, base, fields } = draft;
  return {
    group: name.group,
    dataId: name.dataId,
    content: fields.content,
    ifRevision: base?.revision ?? 0,
    ...Object.fromEntries(changedDetails(draft).map((detail) => [detail, fields[detail]])),
  };
}
