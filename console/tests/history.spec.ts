import { expect, test } from "./fixtures";

test("a beta goes to a chosen listener, and is stopped or promoted", async ({ tab, page, namespace }) => {
  await namespace.put("a", "main");
  const told = await namespace.listen("a");
  await namespace.poll("a", "10.0.0.7");
  await tab.enter("config", { dataId: "a" });
  const tryBeta = async (text) => {
    await tab.replace(`main${text}`);
    await tab.button("Try as a beta").click();
    await expect(tab.dialog.getByLabel("10.0.0.7")).not.toBeChecked();
    await tab.dialog.getByLabel("127.0.0.1").check();
    await tab.finish("Publish to 1 address");
    await tab.showsDiff(["main"], [`main${text}`]);
    await expect.poll(() => told.at(-1)).toBe(`main${text}`);
    expect(await namespace.content("a")).toBe("main");
  };

  await tryBeta("-1");
  await tab.button("Stop the beta").click();
  await expect(tab.dialog).toContainText("127.0.0.1");
  await tab.finish("Stop the beta");
  await expect.poll(() => told.at(-1)).toBe("main");
  await tab.button("Edit the content").click();

  await tryBeta("-2");
  await tab.button("Promote").click();
  await tab.finish("Promote");
  await expect(page.getByRole("cell", { name: "10.0.0.7" })).toBeVisible();
  expect([await namespace.content("a"), await namespace.content("a", "&beta=true")]).toEqual([
    "main-2",
    null,
  ]);
  await expect(tab.button("Review and publish")).toBeDisabled();
  expect(told.slice(-3)).toEqual(["main-1", "main", "main-2"]);
});

test("a release is rolled back after a preview, and over later changes only on purpose", async ({
  tab,
  namespace,
}) => {
  await namespace.put("a", "old");
  const revision = await namespace.release(
    [
      { dataId: "a", content: "bad" },
      { dataId: "b", content: "new" },
    ],
    "A mistake",
  );
  await namespace.put("b", "later");
  await tab.enter("releases");
  await tab.sees("A mistake");
  await tab.link(`Revision ${revision}`).click();
  await tab.button("Roll back").click();
  await expect(tab.dialog.getByRole("textbox", { name: /Revision|exist/ })).toHaveText([
    "bad",
    "old",
    "new",
    "",
  ]);
  await tab.confirm("Roll back");
  await expect(tab.dialog.getByRole("alert")).toContainText("DEFAULT_GROUP/b");
  expect(await namespace.content("a")).toBe("bad");
  await tab.dialog.getByLabel("Overwrite those later changes").check();
  await tab.finish("Roll back");
  await tab.sees(`Rolls back revision ${revision}`);
  expect([await namespace.content("a"), await namespace.content("b")]).toEqual(["old", null]);
});

test("any two versions are compared, and a deleted config is restored", async ({ tab, page, namespace }) => {
  const [first, , third] = [
    await namespace.put("a", "one"),
    await namespace.put("a", "two"),
    await namespace.put("a", "three"),
  ];
  await tab.enter("config", { dataId: "a", tab: "history" });
  await tab.showsDiff(["two"], ["three"]);
  await tab.button(`Left Revision ${first}`).click();
  await page.reload();
  await tab.showsDiff(["one"], ["three"]);

  await tab.button("Delete").click();
  await expect(tab.dialog).toContainText("DEFAULT_GROUP/a");
  await tab.finish("Delete 1 config");
  expect(await namespace.content("a")).toBeNull();
  await tab.button(`Restore Revision ${third}`).click();
  await tab.finish("Restore");
  await expect(tab.editor).toHaveText("three");
  expect(await namespace.content("a")).toBe("three");
});
