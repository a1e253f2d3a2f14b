import type { Config, Name, Schemas } from "../api/client";
import { session } from "./session";
import { Store } from "./store";

export interface Fields {
  content: string;
  type: string;
  description: string;
  appName: string;
  tags: string;
}

/** An edit that has not been published. */
export interface Draft {
  name: Name;
  /** What it was made from. Null for a new config. */
  base: (Fields & { revision: number }) | null;
  fields: Fields;
  /** Its base has been moved to somebody else's version, which its content may lack. */
  isContested?: boolean;
  /** Once its base has been moved, the details that somebody else has changed. */
  theirDetails?: Detail[];
}

export type Detail = (typeof DETAILS)[number];

export const BLANK: Fields = { content: "", type: "text", description: "", appName: "", tags: "" };
export const TYPES = ["yaml", "properties", "json", "toml", "xml", "html", "text"];
export const DETAILS = ["type", "description", "appName", "tags"] as const;

/** Each tab has its own. */
export const drafts = new Store<Record<string, Draft>>(sessionStorage, "quorate.drafts.1", {}, 300);

const owner = new Store<string | null>(sessionStorage, "quorate.owner.1", null);

/** They wait through an ended login, but only for whoever typed them. */
function claim(): void {
  const user = session.get()?.user;
  if (user === undefined || user === owner.get()) return;
  if (owner.get() !== null) drafts.set({});
  owner.set(user);
}
session.follow(claim);
claim();

addEventListener("beforeunload", (event) => {
  if (Object.keys(drafts.get()).length > 0) event.preventDefault();
});

export function idOf({ namespace, group, dataId }: Name): string {
  return `${namespace}/${group}/${dataId}`;
}

export function baseOf(config: Config): NonNullable<Draft["base"]> {
  return {
    revision: config.revision,
    content: config.content ?? "",
    type: config.type,
    description: config.description ?? "",
    appName: config.appName ?? "",
    tags: config.tags ?? "",
  };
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

export function differingDetails(before: Fields | null, after: Fields): Detail[] {
  return DETAILS.filter((detail) => after[detail] !== (before?.[detail] ?? ""));
}

export function changedDetails({ base, fields }: Draft): Detail[] {
  return differingDetails(base, fields);
}

export function isChanged(draft: Draft): boolean {
  return draft.fields.content !== draft.base?.content || changedDetails(draft).length > 0;
}

export function isBehind({ base }: Draft, current: Config | null): boolean {
  return base?.revision !== current?.revision;
}

export function keep(draft: Draft): void {
  if (isChanged(draft)) drafts.set({ ...drafts.get(), [idOf(draft.name)]: draft });
  else discard([draft.name]);
}

export function discard(names: Name[]): void {
  const ids = new Set(names.map(idOf));
  drafts.set(Object.fromEntries(Object.entries(drafts.get()).filter(([id]) => !ids.has(id))));
}

/** The same edit, made from `current`. Details that it has not touched follow that. */
export function rebased(draft: Draft, current: Config | null): Draft {
  const base = current && baseOf(current);
  const own = Object.fromEntries(changedDetails(draft).map((detail) => [detail, draft.fields[detail]]));
  return { ...draft, base, fields: { ...(base ?? draft.fields), ...own, content: draft.fields.content } };
}

/** The same edit, made from what somebody else has published, with a note of what they have changed. */
export function overtaken(draft: Draft, current: Config | null): Draft {
  const moved = rebased(draft, current);
  const changed = moved.base ? differingDetails(draft.base, moved.base) : [];
  return {
    ...moved,
    isContested: draft.isContested || draft.base?.content !== moved.base?.content,
    theirDetails: [...new Set([...(draft.theirDetails ?? []), ...changed])],
  };
}

/** It leaves out the details that were not touched, so that it keeps another's change of those. */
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
