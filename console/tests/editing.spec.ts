import { expect, Tab, test } from "./fixtures";

test("a config is created and edited while an official client listens", async ({ tab, page, namespace }) => {
  const told = await namespace.listen("shop.yml");
  await tab.enter("configs");
  await tab.sees(namespace.cluster.nodes.join());
  await tab.button("New config").click();
  await expect(tab.dialog.getByLabel("Group")).toHaveValue("DEFAULT_GROUP");
  await tab.dialog.getByLabel("Data id").fill("shop.yml");
  await tab.finish("Continue");
  await expect(page.getByLabel("Type")).toHaveValue("yaml");
  await tab.append("greeting: hello\n");
  await tab.publish("Open the shop");
  await tab.sees("Confirmed by 1 of 1 listener");

  await namespace.poll("shop.yml", "10.0.0.7");
  await tab.append("open: true");
  await tab.button("Review and publish").click();
  await expect(tab.dialog.locator(".cm-merge-b .cm-changedLine")).toHaveText(["open: true"]);
  await tab.finish("Publish");
  await tab.sees("Confirmed by 1 of 2 listeners");
  await expect(
    page.getByRole("region", { name: "Rollout" }).getByRole("cell", { name: "10.0.0.7" }),
  ).toBeVisible();
  await namespace.poll("shop.yml", "10.0.0.7");
  await tab.sees("Confirmed by 2 of 2 listeners");
  expect(told).toEqual(["greeting: hello\n", "greeting: hello\nopen: true"]);

  await page.getByRole("tab", { name: "Listeners" }).click();
  await tab.link("10.0.0.7").click();
  await expect(tab.link("DEFAULT_GROUP/shop.yml")).toBeVisible();
});

test("a syntax error is marked at its line, and published only on purpose", async ({
  tab,
  page,
  namespace,
}) => {
  await namespace.put("a.yml", "a: 1\nb: 2\n");
  await tab.enter("config", { dataId: "a.yml" });
  await tab.append("a: 3\nc: 4");
  await tab.sees('Line 3, column 1: the key "a" is there twice');
  await expect(page.locator(".cm-line", { has: page.locator(".cm-lintRange-error") })).toHaveText("a: 3");
  await tab.button("Review and publish").click();
  await tab.confirm("Publish");
  await tab.dialog.getByLabel("Publish it all the same").check();
  expect(await namespace.content("a.yml")).toBe("a: 1\nb: 2\n");
  await tab.finish("Publish");
  expect(await namespace.content("a.yml")).toContain("a: 3");
});

test("line ends and a byte order mark stay as they are", async ({ tab, namespace }) => {
  const cases = [
    ["\ufeffa=1\r\nb=2\r\n", "c=3\r\nd=4"],
    ["a=1\r\nb=2\nx\ry\u2028\t\n", "c=3\nd=4"],
    ["\ufeffa=1\n\n", "c=3\nd=4"],
  ];
  await tab.enter("configs");
  for (const [number, [content, added]] of cases.entries()) {
    const dataId = `${number}.properties`;
    await namespace.put(dataId, content);
    await tab.open("config", { dataId });
    await tab.sees(dataId);
    await tab.append("x");
    await tab.editor.press("Backspace");
    await expect(tab.button("Review and publish")).toBeDisabled();
    await tab.append("c=3");
    await tab.editor.press("Enter");
    await tab.append("d=4");
    await tab.publish();
    expect(await namespace.content(dataId)).toBe(content + added);
  }
});

test("of two tabs, the later sees both versions and loses nothing", async ({ tab, context, namespace }) => {
  const middle = "b: 1\nc: 1\nd: 1\n";
  await namespace.put("a.yml", `a: 1\n${middle}`);
  await tab.enter("config", { dataId: "a.yml" });
  await tab.append("mine: true");
  await tab.button("Review and publish").click();
  await tab.dialog.getByLabel("Message").fill("My message");

  const other = new Tab(await context.newPage(), namespace);
  await other.open("config", { dataId: "a.yml" });
  await other.replace(`a: theirs\n${middle}`);
  await other.page.getByLabel("Description").fill("Theirs");
  await other.publish();

  await tab.confirm("Publish");
  await tab.sees("Somebody has published this config meanwhile");
  await expect(tab.dialog.getByLabel("Their version")).toContainText("a: theirs");
  await expect(tab.dialog.getByLabel("Your version")).toContainText("mine: true");
  await expect(tab.dialog.getByLabel("Message")).toHaveValue("My message");
  await tab.finish("Cancel");
  await tab.button("Review and publish").click();
  await tab.confirm("Publish");
  await tab.dialog.getByLabel("Take this change").first().press("Enter");
  await expect(tab.dialog.getByLabel("Your version")).toContainText("a: theirs");
  expect(await namespace.content("a.yml")).not.toContain("mine");
  await tab.dialog.getByLabel("My version has all that I want of theirs").check();
  await tab.finish("Publish");
  expect(await namespace.read("a.yml")).toMatchObject({
    content: `a: theirs\n${middle}mine: true`,
    description: "Theirs",
  });
});

test("details that somebody has changed are shown, and replaced only on purpose", async ({
  tab,
  page,
  namespace,
}) => {
  await namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" });
  await tab.append("2");
  await page.getByLabel("Description").fill("Mine");
  await Promise.all([page.waitForResponse(/v1\/config\?/), tab.button("Review and publish").click()]);
  await namespace.release([{ dataId: "a", content: "1", description: "Theirs", appName: "shop" }]);
  await tab.confirm("Publish");
  await expect(tab.dialog.getByRole("alert")).toContainText("Description: TheirsApp: shop");
  await expect(tab.dialog.getByLabel("Their version")).toBeHidden();
  await tab.confirm("Publish");
  await tab.dialog.getByLabel("Replace theirs with mine: Description").check();
  expect(await namespace.read("a")).toMatchObject({ content: "1", description: "Theirs" });
  await tab.finish("Publish");
  expect(await namespace.read("a")).toMatchObject({ content: "12", description: "Mine", appName: "shop" });
});

test("drafts outlive a reload, and are published as one release", async ({ tab, page, namespace }) => {
  await namespace.release(["a", "b", "c"].map((dataId) => ({ dataId, content: "1" })));
  await tab.enter("configs");
  for (const dataId of ["a", "b", "c"]) {
    await tab.link(dataId).click();
    await tab.append("2");
    await tab.link("Configs").click();
  }
  page.once("dialog", (warning) => warning.accept());
  await page.reload();
  await page.getByRole("link", { name: "Drafts" }).click();
  await page.getByLabel("Select DEFAULT_GROUP/c").uncheck();
  await tab.publish("Both");
  await tab.sees("2 changes");
  const [a, b, c] = await Promise.all(["a", "b", "c"].map((dataId) => namespace.read(dataId)));
  expect([a.content, b.content, c.content, a.revision]).toEqual(["12", "12", "1", b.revision]);
  await expect(page.getByRole("link", { name: "Drafts" })).toHaveText("Drafts1");
});

test("of a config of 1 MiB, only what is in view is drawn", async ({ tab, page, namespace }) => {
  const content = Array.from({ length: 40_000 }, (_, line) => `key-${line}: a value of ${line}\n`).join("");
  expect(content.length).toBeGreaterThan(1 << 20);
  await namespace.put("large.yml", content);
  await tab.enter("config", { dataId: "large.yml" });
  await tab.append("last: ");
  await page.keyboard.type("typed key by key");
  expect(await page.locator(".cm-line").count()).toBeLessThan(200);
  await tab.publish();
  expect((await namespace.content("large.yml")) === `${content}last: typed key by key`).toBe(true);
});
