import { expect, test } from "./fixtures";

test("drafts outlive a reload, and are published as one release", async ({ tab, page, namespace }) => {
  await namespace.release(["a", "b", "c"].map((dataId) => ({ dataId, content: "1" })));
  await tab.enter("configs");
  for (const dataId of ["a", "b", "c"]) {
    await tab.link(dataId).click();
    await tab.append("2");
    await tab.sees("Saved in this browser");
    await tab.link("Configs").click();
  }
  await page.getByRole("link", { name: "Drafts" }).click();
  await page.getByLabel("Select DEFAULT_GROUP/c").uncheck();
  await tab.sees("Saved in this browser");
  await page.reload();
  await tab.publish("Both");
  await tab.sees("2 changes");
  const [a, b, c] = await Promise.all(["a", "b", "c"].map((dataId) => namespace.read(dataId)));
  expect([a.content, b.content, c.content, a.revision]).toEqual(["12", "12", "1", b.revision]);
  await expect(page.getByRole("link", { name: "Drafts" })).toHaveText("Drafts1");
});

test("a draft of the largest size outlives a reload and is merged", async ({ tab, page, namespace }) => {
  const lines = Array.from({ length: 102_000 }, (_, line) => `${line}`.padEnd(100, ".")).join("\n");
  const content = `${lines}\n`.padEnd((10 << 20) - 4, "\n....");
  await namespace.put("large", content);
  await tab.enter("config", { dataId: "large" });
  await tab.append("mine!");
  await tab.sees("It has 10,485,761 bytes, and may have 10,485,760");
  await page.keyboard.press("Backspace");
  await expect(tab.button("Review and publish")).toBeEnabled();
  await tab.sees("Saved in this browser");
  await page.reload();
  await namespace.put("large", `x${content.slice(1)}`);
  await tab.review();
  await tab.confirm("Merge");
  await tab.finish("Publish");
  expect((await namespace.content("large")) === `x${content.slice(1)}mine`).toBe(true);
});

test("a draft outlives its tab, and a logout in another", async ({ tab, page, namespace }) => {
  await namespace.release(["a", "b"].map((dataId) => ({ dataId, content: "1" })));
  await tab.enter("config", { dataId: "a" });
  await tab.append("2");
  const closed = await tab.another("config", { dataId: "b" });
  await closed.append("3");
  await closed.sees("Saved in this browser");
  await closed.page.close();

  const other = await tab.another("configs");
  await other.choose("nacos", "Log out");
  await expect(other.dialog).toContainText(`${namespace.id}/DEFAULT_GROUP/a`);
  await other.dialog.getByLabel("Keep them").check();
  await other.confirm("Log out");
  await tab.logIn();
  await expect(tab.editor).toHaveText("12");
  await tab.open("config", { dataId: "b" });
  await expect(tab.editor).toHaveText("1");
  await tab.button("Bring it here").click();
  await expect(tab.editor).toHaveText("13");

  await tab.choose("nacos", "Log out");
  await tab.dialog.getByLabel("Discard them").check();
  await tab.confirm("Log out");
  await tab.logIn();
  for (const each of [page, other.page])
    await expect(each.getByRole("link", { name: "Drafts" })).toHaveText("Drafts");
});

test("the page says so if the browser cannot store a draft", async ({ tab, page, namespace }) => {
  await namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" });
  await page.evaluate(() => {
    IDBObjectStore.prototype.put = () => {
      throw new DOMException("full", "QuotaExceededError");
    };
  });
  await tab.append("2");
  await tab.sees("This browser cannot store your drafts");
  await tab.publish();
  expect(await namespace.content("a")).toBe("12");
});
