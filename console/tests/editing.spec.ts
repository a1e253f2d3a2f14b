import { expect, test } from "./fixtures";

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

test("an official gRPC client gets a beta, then its promotion, and confirms a rollout", async ({
  tab,
  page,
  namespace,
}) => {
  await namespace.put("a", "main");
  const told = await namespace.listen("a", "java-3");
  const [address] = await namespace.listeners("a");
  await tab.enter("config", { dataId: "a" });
  await tab.replace("beta");
  await tab.review("Try as a beta");
  await tab.dialog.getByLabel(address).check();
  await tab.finish("Publish to 1 address");
  await tab.sees("Confirmed by 1 of 1 listener");
  await expect.poll(() => told.at(-1)).toBe("beta");
  expect(await namespace.content("a")).toBe("main");

  await tab.review("Promote");
  await tab.finish("Promote");
  await tab.append(" and more");
  await tab.publish();
  const { revision } = await namespace.read("a");
  await expect(page.getByRole("region", { name: "Rollout" })).toContainText(
    `Confirmed by 1 of 1 listener.Revision ${revision}`,
  );
  await expect.poll(() => told.slice(-2)).toEqual(["beta", "beta and more"]);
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
