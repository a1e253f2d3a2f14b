import { labelOf } from "../releases/DetailChanges";
import { t } from "../text";
import { checks } from "../ui/checks";
import type { Fields } from "./draft";

/** Why the server would refuse these, each with the name of its field. */
export function problemsOf(fields: Fields): string[] {
  const all = [
    [t("Content"), fields.content.trim() === "" ? t("It is empty.") : checks.content(fields.content)],
    ...(["description", "appName", "tags"] as const).map((it) => [labelOf(it), checks[it](fields[it])]),
  ];
  return all.flatMap(([label, problem]) => (problem ? [`${label}: ${problem}`] : []));
}
