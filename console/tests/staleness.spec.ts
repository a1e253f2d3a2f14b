/** What is no longer so, or no longer allowed, leaves the page by itself. */

import { expect, test } from "./fixtures";

test("an open page follows what others publish", async ({ tab, namespace }) => {
  await namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" });
  await expect(tab.editor).toHaveText("1");
  await namespace.put("a", "2");
  await expect(tab.editor).toHaveText("2");
});

test("a revoked grant takes contents and lists away, and leaves the draft", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  const grant = { role: "revoked", resource: `${namespace.id}:*:*`, action: "rw" };
  await cluster.createUser("revoked", grant.resource, grant.action);
  await namespace.put("a", "a secret");
  await tab.enter("config", { dataId: "a" }, "revoked");
  await tab.append(" and mine");
  const others = [];
  for (const [view, values, text] of [
    ["config", { dataId: "a", tab: "history" }, "a secret"],
    ["configs", {}, "DEFAULT_GROUP"],
    ["releases", {}, "DEFAULT_GROUP/a"],
    ["services", {}, "No services here yet"],
  ]) {
    const other = await tab.another(view, values);
    await other.sees(text);
    others.push([other, text]);
  }

  await cluster.nacos("DELETE", "auth/permission", grant);
  for (const [each, text] of [[tab, "a secret"], ...others]) {
    await each.sees("You are not allowed to do this");
    await expect(each.page.getByText(text)).toHaveCount(0);
  }
  await tab.sees("Your draft of it is kept");
  await cluster.nacos("POST", "auth/permission", grant);
  await expect(page.getByRole("textbox", { name: "Content" })).toHaveText("a secret and mine");
});

test("a demoted admin's tables go", async ({ tab, namespace, cluster }) => {
  await cluster.createUser("demoted", `${namespace.id}:*:*`, "r");
  await cluster.ask("PUT", "/quorate/v1/admins/demoted");
  await tab.enter("users", {}, "demoted");
  const tabs = [tab, await tab.another("roles"), await tab.another("audit")];
  for (const { page } of tabs) await expect(page.getByRole("table")).toBeVisible();
  await cluster.ask("DELETE", "/quorate/v1/admins/demoted");
  for (const each of tabs) {
    await each.sees("You are not allowed to do this");
    await expect(each.page.getByRole("table")).toBeHidden();
    await expect(each.link("Users")).toBeHidden();
  }
});

test("a user lands where it has a grant, and no access is not an empty list", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  await cluster.createUser("lander", `${namespace.id}:*:*`, "r");
  await namespace.put("a", "1");
  await page.goto(tab.origin);
  await tab.logIn("lander");
  await tab.sees(`1 config in ${namespace.id}`);
  await tab.open("configs", { namespace: "public" });
  await tab.sees("you have no grant to read these in public");
  await expect(page.getByText(/No configs|0 configs/)).toHaveCount(0);
});
