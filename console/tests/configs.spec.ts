import { Namespace } from "./cluster";
import { expect, test } from "./fixtures";

test("searches and pages are in the URL", async ({ tab, page, namespace }) => {
  const plain = Array.from({ length: 120 }, (_, number) => ({ dataId: `c${100 + number}`, content: "x" }));
  await namespace.release([
    ...plain,
    { dataId: "odd.txt", group: "PAYMENTS", appName: "shop", tags: "db,eu", content: "a timeout" },
  ]);
  await tab.enter("configs");
  await tab.button("3").click();
  await page.reload();
  await expect(page.getByRole("table").getByRole("link")).toHaveCount(21);
  for (const [label, text] of Object.entries({
    "Data id": "dd.t",
    Group: "PAY",
    App: "sho",
    Tag: "eu",
    Content: "timeout",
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
