import { Namespace } from "./cluster";
import { expect, test } from "./fixtures";

test("deleting all rows of the last page leads to the page before", async ({ tab, page, namespace }) => {
  await namespace.release(
    Array.from({ length: 102 }, (_, number) => ({ dataId: `c${100 + number}`, content: "x" })),
  );
  await tab.enter("configs", { page: 3 });
  await page.getByLabel("Select this page").check();
  await tab.button("Delete").click();
  await tab.finish("Delete 2 configs");
  await expect(tab.link("c199")).toBeVisible();
  await expect(page).toHaveURL(/page=2/);
});

test("other lists are searched in any case, and keep their search and page in the URL", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  await namespace.put("a", "1", "Open the Shop");
  await namespace.put("a", "2", "Close it");
  await cluster.createUser("Seeker", `${namespace.id}:*:*`, "r");
  await cluster.nacos("POST", "auth/role", { role: "finders", username: "Seeker" });
  await cluster.ask("POST", "/quorate/v1/tokens", { name: "Sought", admin: true });
  await tab.enter("configs");
  for (const [view, label, text, found, leftOut] of [
    ["releases", "Message", "SHOP", "Open the Shop", "Close it"],
    ["config", "Message", "SHOP", "Open the Shop", "Close it"],
    ["namespaces", "Search", namespace.id.toUpperCase(), namespace.id, /^public$/],
    ["users", "Search", "seek", "Seeker", "ROLE_ADMIN"],
    ["roles", "Search", "FIND", "finders", "ROLE_ADMIN"],
    ["tokens", "Search", "nothing like it", "Nothing matches", "Sought"],
    ["audit", "Action", "Token", "Sought", "finders"],
    ["audit", "Subject", "seeker", "finders", "Sought"],
    ["audit", "Address", "127.0.0", "Sought", "Nothing matches"],
  ]) {
    await tab.open(view, { dataId: "a", tab: "history" });
    await page.getByRole("searchbox", { name: label }).fill(text);
    await expect(page).toHaveURL(new RegExp(`=${text.split(" ")[0]}`));
    await page.reload();
    await expect(page.getByRole("main").getByText(found).first()).toBeVisible();
    await expect(page.getByRole("main").getByText(leftOut)).toHaveCount(0);
  }

  const many = Array.from({ length: 60 }, (_, number) => `many-${100 + number}`);
  for (const id of many) await new Namespace(cluster, id).put("a", "1");
  await tab.open("namespaces", { search: "MANY" });
  await tab.button("2").click();
  await page.reload();
  await expect(page.getByRole("table").getByRole("link")).toHaveText(many.slice(50));
  await page.getByLabel("Namespace", { exact: true }).first().fill("many-159");
  await expect(page.getByRole("option", { name: "many-159" })).toBeVisible();
  for (const id of many) await new Namespace(cluster, id).remove("a");
});

test("searches and pages are in the URL", async ({ tab, page, namespace }) => {
  const plain = Array.from({ length: 120 }, (_, number) => ({ dataId: `c${100 + number}`, content: "x" }));
  await namespace.release([
    ...plain,
    { dataId: "odd.txt", group: "PAYMENTS", appName: "shop", tags: "db,eu", content: "to Zanzibar" },
  ]);
  await tab.enter("configs");
  await tab.button("3").click();
  await page.reload();
  await expect(page.getByRole("table").getByRole("link")).toHaveCount(21);
  for (const [label, text] of Object.entries({
    "Data id": "DD.t",
    Group: "pay",
    App: "Sho",
    Tag: "EU",
    Content: "zanzibar",
  })) {
    await page.getByRole("searchbox", { name: label }).pressSequentially(text);
    await tab.sees("1 config in");
    await page.reload();
    await expect(page.getByRole("table").getByRole("link")).toHaveText(["odd.txt"]);
    await page.getByRole("searchbox", { name: label }).clear();
    await tab.sees("121 configs in");
  }
});

test("a selection is exported, imported, cloned and deleted", async ({
  tab,
  page,
  namespace,
  cluster,
}, info) => {
  const other = new Namespace(cluster, "staging");
  await other.create("Staging");
  await other.put("b", "theirs");
  await namespace.release(["a", "b", "c"].map((dataId) => ({ dataId, content: `\ufeff${dataId}\r\n` })));
  await tab.enter("configs");
  await page.getByLabel("Select this page").check();
  await page.getByLabel("Select DEFAULT_GROUP/c").uncheck();
  await tab.button("Export").click();
  const [download] = await Promise.all([page.waitForEvent("download"), tab.finish("Download")]);
  await download.saveAs(info.outputPath("export.zip"));

  await tab.button("Clone").click();
  await tab.dialog.getByLabel("Group").fill("COPIES");
  await tab.confirm("Clone");
  await tab.sees("2 configs written");
  await tab.finish("Done");
  await tab.button("Delete").click();
  await expect(tab.dialog).toContainText("DEFAULT_GROUP/a\nDEFAULT_GROUP/b");
  await tab.finish("Delete 2 configs");
  await expect(page.getByRole("row").locator("td:nth-child(3)")).toHaveText([
    "COPIES",
    "COPIES",
    "DEFAULT_GROUP",
  ]);

  await page.getByLabel("Namespace", { exact: true }).first().click();
  await page.getByRole("option", { name: "Staging (staging)" }).click();
  await tab.button("Import").click();
  await tab.dialog
    .getByLabel("Zip file")
    .setInputFiles({ name: "a.zip", mimeType: "application/zip", buffer: Buffer.from("no zip") });
  await tab.confirm("Import");
  await tab.sees("The server refused this");
  await tab.dialog.getByLabel("Zip file").setInputFiles(info.outputPath("export.zip"));
  await tab.confirm("Import");
  await expect(tab.dialog.getByRole("alert")).toContainText("DEFAULT_GROUP/b");
  await tab.dialog.getByLabel("Overwrite it").check();
  await tab.confirm("Import");
  await tab.sees("2 configs written");
  expect(await Promise.all(["a", "b", "c"].map((it) => other.content(it)))).toEqual([
    "\ufeffa\r\n",
    "\ufeffb\r\n",
    null,
  ]);
});
