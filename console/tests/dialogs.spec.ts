/** A dialog shows what is so now, and acts on nothing else. */

import { readFileSync } from "node:fs";
import { Namespace } from "./cluster";
import { expect, test } from "./fixtures";

test("a rollback shows details, variants and later changes before it is tried", async ({
  tab,
  namespace,
}) => {
  await namespace.release([{ dataId: "a", content: "old", description: "Before", schema: "v1" }]);
  await namespace.release([{ dataId: "a", content: "trial", betaIps: ["10.0.0.7"] }]);
  const revision = await namespace.release([
    { dataId: "a", content: "old", description: "After", schema: "v2" },
    { dataId: "a", content: "trial", betaIps: ["10.0.0.8"] },
    { dataId: "b", content: "new", appName: "shop" },
  ]);
  await tab.enter("release", { revision });
  await expect(tab.button("Roll back")).toBeVisible();
  await namespace.putTagged("b", "eu", "for Europe");
  await tab.review("Roll back");
  for (const text of [
    "Description: After → Before",
    "Schema: v2 → v1",
    "Addresses: 10.0.0.8 → 10.0.0.7",
    "App: shop → Nothing",
  ])
    await expect(tab.dialog).toContainText(text);
  await expect(tab.dialog.getByRole("alert")).toContainText("for Europe");
  await tab.dialog.getByLabel("Overwrite those later changes").check();
  await tab.finish("Roll back");
  expect(await namespace.read("a")).toMatchObject({ description: "Before" });
  expect(await namespace.read("b", "&variant=tag+eu")).toBeNull();
});

test("a tagged variant's content is shown, also without a main content and before a delete", async ({
  tab,
  page,
  namespace,
}) => {
  await namespace.putTagged("a", "eu", "first");
  await namespace.putTagged("a", "eu", "second");
  await tab.enter("configs");
  await tab.link("DEFAULT_GROUP/a (tag eu)").click();
  await expect(page.getByRole("region", { name: "Tag eu" })).toContainText("second");
  await page.getByRole("tab", { name: "History" }).click();
  await tab.showsDiff(["first"], ["second"]);

  await namespace.put("a", "main");
  await tab.review("Delete");
  await expect(tab.dialog.getByRole("textbox", { name: "Revision" })).toHaveText(["main", "second"]);
  await tab.finish("Delete 1 config");
  expect(await namespace.read("a", "&variant=tag+eu")).toBeNull();
});

test("nothing is deleted before it has been shown", async ({ tab, page, namespace }) => {
  await namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" });
  await page.route(/v1\/config\?.*revision=/, (route) => route.abort());
  await tab.button("Delete").click();
  await expect(tab.dialog).toContainText("This node does not answer");
  await expect(tab.button("Delete 1 config")).toBeDisabled();
  await page.unrouteAll();
  await tab.finish("Delete 1 config");
});

test("an export has a config that was made anew, and names one that is gone", async ({
  tab,
  page,
  namespace,
}) => {
  await namespace.release(
    ["anew.txt", "gone.txt", "late.txt", "same.txt"].map((dataId) => ({ dataId, content: "1" })),
  );
  await tab.enter("configs");
  await page.getByLabel("Select this page").check();
  await Promise.all(["anew.txt", "gone.txt"].map((it) => namespace.remove(it)));
  await namespace.put("anew.txt", "2");
  await tab.button("Export").click();
  await expect(tab.dialog.getByRole("alert")).toHaveText([/changed.*anew.txt/, /deleted.*gone.txt/]);

  await namespace.remove("late.txt");
  await tab.confirm("Download");
  await expect(tab.dialog.getByRole("alert")).toHaveText([
    /anew.txt/,
    /gone.txt\s.*late.txt/,
    /Nothing was changed/,
  ]);
  const [download] = await Promise.all([page.waitForEvent("download"), tab.finish("Download")]);
  await tab.sees("2 configs exported");
  const names = readFileSync(await download.path(), "latin1").match(/(?<=DEFAULT_GROUP\/)\w+\.txt/g);
  expect([...new Set(names)]).toEqual(["anew.txt", "same.txt"]);
});

test("a namespace is deleted only with the figures that were shown", async ({ tab, namespace }) => {
  await tab.enter("namespaces", { search: namespace.id });
  const opener = tab.button(`Delete ${namespace.id}`);
  await expect(opener).toBeVisible();
  await namespace.put("a", "1");
  await opener.click();
  await expect(tab.dialog).toContainText("It has 1 config and 0 services");
  await namespace.put("b", "1");
  await tab.confirm("Delete");
  await expect(tab.dialog).toContainText("Nothing was changed");
  await expect(tab.dialog).toContainText("It has 2 configs");
  await tab.finish("Delete");
  await tab.sees("Not created");
});

test("a clone stays in a namespace that was never created, and overwrites only what it has listed", async ({
  tab,
  page,
  cluster,
}) => {
  const implied = new Namespace(cluster, "never-created");
  await implied.release([
    ...["a", "b"].map((dataId) => ({ dataId, content: "1" })),
    { dataId: "a", group: "COPY", content: "listed" },
  ]);
  await tab.enter("configs", { namespace: implied.id, group: "DEFAULT" });
  await page.getByLabel("Select this page").check();
  await tab.button("Clone").click();
  await expect(tab.dialog.getByLabel("Into the namespace")).toHaveValue(implied.id);
  await tab.sees("has not been created. This creates it.");
  await tab.dialog.getByLabel("Group").fill("COPY");
  await tab.confirm("Clone");
  await tab.dialog.getByLabel("Overwrite it").check();
  await implied.release([{ dataId: "b", group: "COPY", content: "unseen" }]);
  await tab.confirm("Clone");
  await expect(tab.dialog.getByRole("alert")).toContainText("COPY/a\nCOPY/b");
  expect(await implied.content("b", "&group=COPY")).toBe("unseen");
  await tab.dialog.getByLabel("Overwrite it").check();
  await tab.confirm("Clone");
  await tab.sees("2 configs written");
});
