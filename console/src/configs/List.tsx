import { Badge } from "@mantine/core";
import { memo, type ReactNode } from "react";
import type { Config } from "../api/client";
import { idOf } from "../drafts/draft";
import { drafts } from "../drafts/storage";
import { useStore } from "../state/store";
import { t } from "../text";
import { Breakable, ChangeBadges, ConfigLink, pathOf, When } from "../ui/bits";
import { Rows } from "../ui/Rows";

interface Props {
  configs: Config[];
  chosen: Config[];
  choose: (chosen: Config[]) => void;
}

function tags({ tags }: Config): ReactNode {
  return tags?.split(",").map((tag, position) => (
    <span key={position} className="chip">
      {tag}
    </span>
  ));
}

function changed({ updatedAt, updatedBy }: Config): ReactNode {
  return (
    <>
      <When at={updatedAt} />
      <div className="note">{updatedBy}</div>
    </>
  );
}

/** A page turn draws it once, and not also while the next page loads. */
export const List = memo(function List({ configs, chosen, choose }: Props): ReactNode {
  const [pending, chosenIds] = [useStore(drafts), new Set(chosen.map(idOf))];
  const box = (label: string, these: Config[]) => {
    const ticked = these.filter((it) => chosenIds.has(idOf(it))).length;
    const others = () => chosen.filter((old) => !these.some((it) => idOf(it) === idOf(old)));
    return (
      <input
        type="checkbox"
        aria-label={label}
        checked={ticked === these.length}
        ref={(input) => void (input && (input.indeterminate = ticked > 0 && ticked < these.length))}
        onChange={(event) => choose(event.target.checked ? [...others(), ...these] : others())}
      />
    );
  };
  const name = (config: Config) => (
    <>
      <ConfigLink name={config}>{config.dataId}</ConfigLink>{" "}
      {idOf(config) in pending && <Badge color="yellow">{t("Draft")}</Badge>}{" "}
      {Object.keys(config.variants ?? {}).map((variant) => (
        <ChangeBadges key={variant} action="publish" variant={variant} />
      ))}
      <div className="note">{config.description}</div>
    </>
  );
  return (
    <Rows
      rows={configs}
      columns={[
        {
          head: box(t("Select this page"), configs),
          isTight: true,
          cell: (it) => box(t("Select {name}", { name: pathOf(it) }), [it]),
        },
        { head: t("Data id"), cell: name },
        { head: t("Group"), cell: (it) => <Breakable>{it.group}</Breakable> },
        { head: t("Type"), isTight: true, cell: (it) => it.type },
        { head: t("App"), cell: (it) => it.appName },
        { head: t("Tags"), cell: tags },
        { head: t("Changed"), isTight: true, cell: changed },
      ]}
    />
  );
});
