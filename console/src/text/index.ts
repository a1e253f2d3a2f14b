/** A text is written in English where it is used. The type checker demands its Chinese. */

import { Store } from "../state/store";
import { chinese } from "./chinese";

export type Language = "en" | "zh-CN";

const preferred = navigator.language.startsWith("zh") ? "zh-CN" : "en";
export const language = new Store<Language>(localStorage, "quorate.language.1", preferred);

/** Fills each `{name}`. In English, `{n:config|configs}` is a number with its word. */
export function t(english: keyof typeof chinese, values: Record<string, string | number> = {}): string {
  const text = language.get() === "en" ? english : chinese[english];
  return text.replace(/\{(\w+)(?::(.+?)\|(.+?))?\}/g, (_, name: string, one?: string, many?: string) => {
    const value = values[name] ?? "";
    const spelled = typeof value === "number" ? number(value) : value;
    return one ? `${spelled} ${value === 1 ? one : many}` : spelled;
  });
}

export function number(value: number): string {
  return value.toLocaleString(language.get(), { maximumFractionDigits: 1 });
}

export function time(at: string): string {
  return new Date(at).toLocaleString(language.get(), { dateStyle: "medium", timeStyle: "medium" });
}
