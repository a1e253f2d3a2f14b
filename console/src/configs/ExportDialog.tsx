import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, data, type Config } from "../api/client";
import { exportConfigs } from "../api/nacos";
import { useFresh, type Fresh } from "../api/queries";
import { useAddress } from "../state/address";
import { t } from "../text";
import { Lines, pathOf } from "../ui/bits";
import { Dialog, type Closable } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { SelectionNotices, useSelection } from "./Selection";

interface Props<T> extends Closable {
  shown: Fresh<T>;
  count?: number;
  /** None for the whole namespace. */
  ids: string[];
  children: (shown: T) => ReactNode;
}

function Download<T>({ shown, count = 0, ids, close, children }: Props<T>): ReactNode {
  const { namespace } = useAddress();
  const download = async () => {
    const zip = await exportConfigs(namespace, ids);
    // Afterwards, so that it covers the moment at which the zip was made.
    await shown.confirm();
    const href = URL.createObjectURL(zip);
    Object.assign(document.createElement("a"), { href, download: `${namespace}.zip` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return (
    <Dialog
      title={t("Export")}
      action={t("Download")}
      done={t("{n:config|configs} exported.", { n: count })}
      isBlocked={count === 0}
      run={download}
      close={close}
    >
      <Loaded query={shown}>{children}</Loaded>
      <Text c="dimmed">{t("A zip has main contents, and no betas or tagged variants.")}</Text>
    </Dialog>
  );
}

function ExportAll({ close }: Closable): ReactNode {
  const { namespace } = useAddress();
  const total = useFresh(["total", namespace], async () => {
    const query = { namespace, limit: 1 };
    return (await data(api.GET("/quorate/v1/configs", { params: { query } }))).total;
  });
  return (
    <Download shown={total} count={total.data} ids={[]} close={close}>
      {(n) => (
        <Text>
          {t(
            "The zip has the {n:config|configs} of {namespace} that you may read. To export fewer, select them first.",
            { n, namespace },
          )}
        </Text>
      )}
    </Download>
  );
}

function ExportSome({ configs, close }: Closable & { configs: Config[] }): ReactNode {
  const selection = useSelection(configs);
  const ids = selection.data?.present.map(({ id }) => id) ?? [];
  return (
    <Download shown={selection} count={ids.length} ids={ids} close={close}>
      {(selection) => (
        <>
          <SelectionNotices {...selection} />
          <Lines>{selection.present.map(pathOf).join("\n")}</Lines>
        </>
      )}
    </Download>
  );
}

export function ExportDialog({ configs, close }: Closable & { configs: Config[] }): ReactNode {
  return configs.length === 0 ? <ExportAll close={close} /> : <ExportSome configs={configs} close={close} />;
}
