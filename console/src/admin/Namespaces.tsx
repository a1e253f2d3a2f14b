import { Anchor, Badge, Checkbox, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { api, type Schemas } from "../api/client";
import { nacos } from "../api/nacos";
import { useNamespaces, useRights } from "../api/queries";
import { DEFAULT_NAMESPACE, to, useAddress } from "../state/address";
import { number, t } from "../text";
import { Dialog, Opener, RowOpener, type Closable, type Field } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { PagedRows } from "../ui/Rows";

type Namespace = Schemas["Namespace"];

const ROUTE = "admin/core/namespace";

function NamespaceDialog({ old, newId, close }: Closable & { old?: Namespace; newId?: string }): ReactNode {
  const isDefault = old?.id === DEFAULT_NAMESPACE;
  const save = async (field: Field) => {
    const [id, checkSyntax] = [old?.id ?? field("id").trim(), Boolean(field("check"))];
    const values = {
      namespaceId: id,
      namespaceName: field("name").trim() || id,
      namespaceDesc: field("description"),
    };
    if (!isDefault) await nacos(old ? "PUT" : "POST", ROUTE, values);
    if (checkSyntax !== (old?.checkSyntax ?? false)) {
      await api.PUT("/quorate/v1/namespaces/{name}/settings", {
        params: { path: { name: id } },
        body: { checkSyntax },
      });
    }
  };
  return (
    <Dialog
      title={old ? t("Edit {name}", { name: old.id }) : t("New namespace")}
      action={old ? t("Save") : t("Create")}
      run={save}
      close={close}
    >
      {!old && (
        <TextInput
          name="id"
          label={t("Id")}
          description={t("What clients call it. It cannot be changed later.")}
          placeholder="prod"
          defaultValue={newId}
          required
          data-autofocus
        />
      )}
      {!isDefault && <TextInput name="name" label={t("Name")} defaultValue={old?.name} />}
      {!isDefault && (
        <TextInput name="description" label={t("Description")} defaultValue={old?.description ?? ""} />
      )}
      <Checkbox
        name="check"
        label={t("Also check the syntax of what Nacos clients publish")}
        defaultChecked={old?.checkSyntax}
      />
    </Dialog>
  );
}

function actions(namespace: Namespace): ReactNode {
  const { id, configs, created } = namespace;
  // It is listed for what it holds, and has no name or settings to edit or delete.
  if (!created) {
    return (
      <RowOpener label={t("Create")} about={id}>
        {(close) => <NamespaceDialog newId={id} close={close} />}
      </RowOpener>
    );
  }
  return (
    <>
      <RowOpener label={t("Edit")} about={id}>
        {(close) => <NamespaceDialog old={namespace} close={close} />}
      </RowOpener>
      <RowOpener label={t("Delete")} about={id} disabled={id === DEFAULT_NAMESPACE}>
        {(close) => (
          <Dialog
            title={t("Delete the namespace {name}", { name: id })}
            action={t("Delete")}
            isDestructive
            run={() => nacos("DELETE", ROUTE, { namespaceId: id })}
            close={close}
          >
            <Text>
              {t(
                "Its name and settings are deleted. It has {n:config|configs}. Configs stay and are still served, so delete those first.",
                { n: configs },
              )}
            </Text>
          </Dialog>
        )}
      </RowOpener>
    </>
  );
}

export function Namespaces(): ReactNode {
  const [all, { admin }] = [useNamespaces(), useRights({ namespace: useAddress().namespace })];
  const create = admin && (
    <Opener label={t("New namespace")} variant="filled">
      {(close) => <NamespaceDialog close={close} />}
    </Opener>
  );
  return (
    <Page
      title={t("Namespaces")}
      about={t("They keep environments or teams apart. A client that names none uses public.")}
      actions={create}
    >
      <Loaded query={all}>
        {(rows) => (
          <PagedRows
            rows={rows}
            id={(it) => it.id}
            columns={[
              {
                head: t("Id"),
                cell: ({ id }) => (
                  <Anchor component={Link} to={to("/configs", { namespace: id })}>
                    {id}
                  </Anchor>
                ),
              },
              {
                head: t("Name"),
                cell: (it) => (it.created ? it.name : <Badge color="gray">{t("Not created")}</Badge>),
              },
              { head: t("Description"), cell: (it) => it.description },
              { head: t("Configs"), cell: (it) => number(it.configs) },
              {
                head: t("Syntax check for clients"),
                cell: (it) => (it.checkSyntax ? t("Checked") : t("Not checked")),
              },
              admin && { cell: actions },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
