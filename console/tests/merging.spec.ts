import { expect, test } from "./fixtures";

test("neighbouring lines are merged, with who changed what, and the merge is undone", async ({
  tab,
  namespace,
}) => {
  await namespace.put("a.yml", "host: a\nport: 1");
  await tab.enter("config", { dataId: "a.yml" });
  await tab.replace("host: a\nport: 2");
  await tab.review();
  await tab.dialog.getByLabel("Message").fill("My message");

  const other = await tab.another("config", { dataId: "a.yml" });
  await other.replace("host: b\nport: 1");
  await other.page.getByLabel("Description").fill("Theirs");
  await other.publish("Move to b");

  await tab.confirm("Publish");
  await expect(tab.dialog.getByRole("alert")).toContainText(/Revision \d+ · nacos · .* · Move to b/);
  const [theirs, mine] = ["Their changes", "Your changes"].map((name) =>
    tab.dialog.getByRole("region", { name }),
  );
  await tab.showsDiff(["host: a"], ["host: b"], theirs);
  await expect(theirs).toContainText("Description: Theirs");
  await tab.showsDiff(["port: 1"], ["port: 2"], mine);
  await expect(tab.dialog.getByRole("button", { name: "Publish" })).toBeDisabled();

  await tab.confirm("Merge");
  await expect(tab.editor).toHaveText("host: bport: 2");
  await tab.confirm("Undo");
  await expect(tab.editor).toHaveText("host: aport: 2");
  await tab.confirm("Merge");
  await expect(tab.dialog.getByLabel("Message")).toHaveValue("My message");
  await tab.finish("Publish");
  expect(await namespace.read("a.yml")).toMatchObject({ content: "host: b\nport: 2", description: "Theirs" });
});

test("lines and details that collide each need a choice", async ({ tab, page, namespace }) => {
  await namespace.put("a", "one\n-\ntwo\n-\nthree\n");
  await tab.enter("config", { dataId: "a" });
  await tab.replace("my one\n-\nmy two\n-\nmy three\n");
  for (const label of ["Description", "App"]) await page.getByLabel(label).fill("Mine");
  // They have also changed the line ends, which collides with nothing.
  const content = "\ufefftheir one\r\n-\r\ntheir two\r\n-\r\ntheir three\r\n";
  await namespace.release([{ dataId: "a", content, description: "Theirs", appName: "Theirs", tags: "eu" }]);
  await tab.review();
  await tab.sees("The changes collide in 5 places");
  const choices = {
    Description: "Keep mine",
    App: "Take theirs",
    "Line 1": "Take theirs",
    "Line 3": "Keep mine",
    "Line 5": "Take both, theirs first",
  };
  for (const [name, choice] of Object.entries(choices)) {
    await expect(tab.dialog.getByRole("button", { name: "Merge" })).toBeDisabled();
    await tab.dialog.getByRole("radiogroup", { name }).getByLabel(choice).check();
  }
  await tab.confirm("Merge");
  await tab.finish("Publish");
  expect(await namespace.read("a")).toMatchObject({
    content: "\ufefftheir one\r\n-\r\nmy two\r\n-\r\ntheir three\r\nmy three\r\n",
    description: "Mine",
    appName: "Theirs",
    tags: "eu",
  });
});

test("each of more collisions than are shown at once can be chosen", async ({ tab, namespace }) => {
  const text = (side) => Array.from({ length: 41 }, (_, at) => `${side} ${at}\nsame ${at}\n`).join("");
  await namespace.put("a", text("old"));
  await tab.enter("config", { dataId: "a" });
  await tab.replace(text("my"));
  await namespace.put("a", text("their"));
  await tab.review();
  for (let at = 0; at < 41; at++)
    await tab.dialog
      .locator("[role=radiogroup]:not(:has(:checked)) [value=mine]")
      .first()
      .dispatchEvent("click");
  await tab.confirm("Merge");
  await tab.finish("Publish");
  expect(await namespace.content("a")).toBe(text("my"));
});

test("a draft stays in its release, whatever a merge leaves of it", async ({ tab, page, namespace }) => {
  await namespace.release(["a", "b", "c"].map((dataId) => ({ dataId, content: "1" })));
  await tab.enter("configs");
  for (const dataId of ["a", "b", "c"]) {
    await tab.link(dataId).click();
    await tab.append("2");
    await tab.link("Configs").click();
  }
  await namespace.put("a", "theirs");
  await namespace.remove("b");
  await page.getByRole("link", { name: "Drafts" }).click();
  await tab.review();
  await tab.dialog.getByLabel("Take theirs").check();
  await tab.confirm("Merge");
  await tab.sees("has all of this draft already");
  await expect(tab.dialog.getByRole("button", { name: "Publish" })).toBeDisabled();
  await tab.confirm("Create it again from my draft");
  await expect(tab.dialog).toContainText("Publish 3 configs");
  await tab.finish("Publish");
  await tab.sees("3 changes");
  expect(await Promise.all(["a", "b", "c"].map((it) => namespace.content(it)))).toEqual([
    "theirs",
    "12",
    "12",
  ]);
});

for (const [title, base, mine, theirs, choice, merged] of [
  ["two new configs collide as a whole", null, "a: 1\n", "c: 2\n\nd: 2\n", "Keep mine", "a: 1\n"],
  ["mixed line ends are merged as they are", "a\r\nb\r\n", "x\nb\n", "a\r\nb\r\nc\n", null, "x\r\nb\r\nc\n"],
]) {
  test(title, async ({ tab, namespace }) => {
    if (base) await namespace.put("a", base);
    await tab.enter("configs");
    await tab.button("New config").click();
    await tab.dialog.getByLabel("Data id").fill("a");
    await tab.finish("Continue");
    await tab.replace(mine);
    await namespace.put("a", theirs);
    await tab.review();
    if (choice) await tab.dialog.getByLabel(choice).check();
    await tab.confirm("Merge");
    await tab.finish("Publish");
    expect(await namespace.content("a")).toBe(merged);
  });
}

test("a merge is undone after later edits too, and a stray Escape loses no choice", async ({
  tab,
  page,
  namespace,
}) => {
  await namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" });
  await tab.replace("mine");
  await namespace.put("a", "theirs");
  await tab.review();
  await tab.dialog.getByLabel("Take theirs").check();
  await page.keyboard.press("Escape");
  await tab.button("Merge").press("Enter");
  await expect(tab.editor).toHaveText("theirs");
  await page.keyboard.press("Escape");
  await expect(tab.button("Cancel")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(tab.dialog).toBeHidden();

  await tab.append(" and more");
  await tab.button("Undo").click();
  await expect(tab.editor).toHaveText("mine");
  await tab.button("Swap with the draft here").click();
  await expect(tab.editor).toHaveText("theirs and more");
});

test("an undo in the editor does not end a draft that is behind", async ({ tab, namespace }) => {
  await namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" });
  await tab.append("2");
  await namespace.put("a", "theirs");
  await tab.sees("Somebody has published this config since you began");
  await tab.editor.press("Control+z");
  await expect(tab.editor).toHaveText("1");
  await tab.editor.press("Control+y");
  await expect(tab.editor).toHaveText("12");
});

test("a draft that is behind is merged before it is tried as a beta", async ({ tab, namespace }) => {
  await namespace.put("a", "host: a\nport: 1");
  await tab.enter("config", { dataId: "a" });
  await tab.replace("host: a\nport: 2");
  await namespace.put("a", "host: b\nport: 1");
  await tab.review("Try as a beta");
  await tab.dialog.getByLabel("Other addresses").fill("10.0.0.7");
  await expect(tab.dialog.getByRole("button", { name: "Publish to 1 address" })).toBeDisabled();
  await tab.confirm("Merge");
  await tab.showsDiff(["port: 1"], ["port: 2"], tab.dialog);
  await tab.finish("Publish to 1 address");
  expect(await namespace.content("a", "&beta=true")).toBe("host: b\nport: 2");
});
