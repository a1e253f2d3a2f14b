/** Drafts are kept in IndexedDB, each for one user and one tab. They outlive both the login and the tab. */

import { createStore, del, entries, get, set } from "idb-keyval";
import type { Config, Name } from "../api/client";
import { randomId } from "../state/random";
import { session } from "../state/session";
import { Store } from "../state/store";
import { idOf, settled, type Draft } from "./draft";

export interface Kept {
  key: string;
  /** Empty if it was typed while logins were off. */
  owner: string;
  at: number;
  draft: Draft;
}

/** Those of this tab, by the ids of their names. */
export const drafts = new Store<Record<string, Draft>>({});
/** The same user's in other tabs, open or closed. Newest first. */
export const elsewhere = new Store<Kept[]>([]);
export const saving = new Store<"saved" | "saving" | "failed">("saved");

// A duplicated tab gets a copy of the session storage, so the id is there only during a reload.
const TAB = "quorate.tab.1";
const tab = sessionStorage.getItem(TAB) ?? randomId();
sessionStorage.removeItem(TAB);
addEventListener("pageshow", () => sessionStorage.removeItem(TAB));
addEventListener("pagehide", () => sessionStorage.setItem(TAB, tab));

const database = createStore("quorate.drafts.1", "drafts");
const otherTabs = new BroadcastChannel("quorate.drafts.1");
const all = new Map<string, Kept>();
const unsaved = new Set<string>();

function user(): string {
  return session.get()?.user ?? "";
}

function keyOf(name: Name): string {
  return `${tab} ${user()} ${idOf(name)}`;
}

function announce(): void {
  const visible = [...all.values()].filter(({ owner }) => owner === user() || owner === "");
  const isHere = ({ key, draft }: Kept) => key === keyOf(draft.name);
  drafts.set(Object.fromEntries(visible.filter(isHere).map(({ draft }) => [idOf(draft.name), draft])));
  elsewhere.set(visible.filter((it) => !isHere(it)).sort((a, b) => b.at - a.at));
}
session.follow(announce);

function note(key: string, kept: Kept | undefined): void {
  if (kept) all.set(key, kept);
  else all.delete(key);
  announce();
}

/** One write at a time, in order. What is typed meanwhile goes into the next. */
async function save(): Promise<void> {
  if (saving.get() === "saving") return;
  saving.set("saving");
  for (const key of unsaved) {
    unsaved.delete(key);
    const kept = all.get(key);
    try {
      await (kept ? set(key, kept, database) : del(key, database));
    } catch {
      const later = [...unsaved];
      unsaved.clear();
      [key, ...later].forEach((it) => unsaved.add(it));
      return saving.set("failed");
    }
    otherTabs.postMessage(key);
  }
  saving.set("saved");
}

function write(key: string, draft?: Draft): void {
  note(key, draft && { key, owner: user(), at: Date.now(), draft });
  unsaved.add(key);
  void save();
}

otherTabs.onmessage = async ({ data: key }: MessageEvent<string>) => {
  const before = all.get(key);
  const kept = await get<Kept>(key, database);
  if (all.get(key) === before && !unsaved.has(key)) note(key, kept);
};

addEventListener("beforeunload", (event) => {
  if (saving.get() !== "saved" && Object.keys(drafts.get()).length > 0) event.preventDefault();
});

export async function loadDrafts(): Promise<void> {
  try {
    for (const [key, kept] of await entries<string, Kept>(database)) all.set(key, kept);
  } catch {
    saving.set("failed");
  }
  announce();
}

export function keep(draft: Draft): void {
  write(keyOf(draft.name), draft);
}

/** Notes that a draft has been published, or a later rollback would make an edit of it again. */
export function settle(name: Name, current: Config | null): void {
  const draft = drafts.get()[idOf(name)];
  const now = draft && settled(draft, current);
  if (now && now !== draft) keep(now);
}

export function discard(name: Name): void {
  write(keyOf(name));
}

/** What has been typed since the merge is kept as another draft. */
export function undoMerge({ merge, ...draft }: Draft): void {
  if (merge?.isEditedSince) write(randomId(), draft);
  if (merge) keep(merge.before);
}

export function discardElsewhere({ key }: Kept): void {
  write(key);
}

/** If this tab has a draft of the same config, the two change places. */
export function bringHere({ key, draft }: Kept): void {
  const own = drafts.get()[idOf(draft.name)];
  keep(draft);
  write(key, own);
}
