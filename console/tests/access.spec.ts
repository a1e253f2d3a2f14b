import { Namespace } from "./cluster";
import { expect, PASSWORD, test } from "./fixtures";

test("the root leads to a login, by keyboard alone, and a logout ends it", async ({ tab, page }) => {
  await page.goto(tab.origin);
  await expect(page.getByLabel("User name")).toBeFocused();
  await page.keyboard.type("nacos");
  await page.keyboard.press("Tab");
  await page.keyboard.type("wrong\n");
  await tab.sees("The name or the password is wrong");
  await tab.logIn();
  await expect(page).toHaveURL(/\/nacos\/#\/configs$/);

  await tab.choose("nacos", "Log out");
  await page.reload();
  await expect(page.getByLabel("User name")).toHaveValue("");
});

test("a user who is made here may read and nothing else", async ({ tab, page, namespace }) => {
  await namespace.put("a", "1");
  await tab.enter("users");
  await tab.button("New user").click();
  await tab.dialog.getByLabel("User name").fill("reader");
  await tab.dialog.getByLabel("Password").fill(PASSWORD);
  await tab.finish("Create");
  await tab.button("Roles reader").click();
  await tab.dialog.getByLabel("Roles", { exact: true }).first().fill("readers");
  await page.keyboard.press("Enter");
  await tab.finish("Save");
  await tab.link("Roles").click();
  await tab.button("Add a grant readers").click();
  await tab.finish("Grant");
  await tab.link("Audit trail").click();
  await expect(page.getByRole("row").nth(1)).toContainText(`r on ${namespace.id}:*:*`);
  await tab.choose("nacos", "Log out");

  await tab.enter("config", { dataId: "a" }, "reader");
  await tab.editor.pressSequentially("typed");
  await expect(tab.editor).toHaveText("1");
  await tab.sees("You may read this config, but not change it.");
  await expect(page.getByRole("button", { name: /publish|Delete/ })).toHaveCount(0);
  await expect(tab.link("Users")).toBeHidden();
  for (const [view, values] of [["users"], ["config", { namespace: "public", dataId: "a" }]]) {
    await tab.open(view, values);
    await tab.sees("You are not allowed to do this");
  }
});

test("a namespace is made, edited and deleted", async ({ tab, page }) => {
  const row = page.getByRole("row", { name: "made-here" });
  await tab.enter("namespaces", { search: "made-here" });
  await tab.button("New namespace").click();
  await tab.dialog.getByLabel("Id").fill("made-here");
  await tab.finish("Create");
  await expect(row).toContainText("Not checked");
  await tab.button("Edit made-here").click();
  await tab.dialog.getByLabel("Description").fill("For trying");
  await tab.dialog.getByRole("checkbox").check();
  await tab.finish("Save");
  await expect(row).toContainText("For trying0Checked");
  await tab.button("Delete made-here").click();
  await tab.finish("Delete");
  await expect(row).toBeHidden();
});

test("a login that ends takes nothing typed with it", async ({ tab, page, namespace, cluster }) => {
  await cluster.createUser("writer", `${namespace.id}:*:*`, "rw");
  await namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" }, "writer");
  await tab.append("2");
  await tab.review();
  await page.getByLabel("Message").fill("My message");
  // That voids its tokens.
  await cluster.ask(
    "PUT",
    "/nacos/v3/auth/user",
    new URLSearchParams({ username: "writer", newPassword: PASSWORD }),
  );
  await tab.sees("Your login has ended");
  await tab.logIn("writer");
  await expect(page.getByLabel("Message")).toHaveValue("My message");
  await tab.finish("Publish");
  expect(await namespace.read("a")).toMatchObject({ content: "12", updatedBy: "writer" });
});

test("drafts are not handed to the next user", async ({ tab, page, namespace, cluster }) => {
  await cluster.createUser("first", `${namespace.id}:*:*`, "rw");
  await cluster.createUser("second", "other:*:*", "rw");
  await namespace.put("a", "secret");
  await tab.enter("config", { dataId: "a" }, "first");
  await tab.append("2");
  await cluster.ask("DELETE", "/nacos/v3/auth/user?username=first");
  await tab.sees("Your login has ended");
  await tab.logIn("second");
  await expect(page.getByRole("link", { name: "Drafts" })).toHaveText("Drafts");
  await tab.sees("You are not allowed to do this");
  await expect(tab.editor).toBeHidden();
});

test("a logout voids the token, and works in the browser even if the server misses it", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  await cluster.createUser("leaver", `${namespace.id}:*:*`, "r");
  const stored = () => page.evaluate(() => JSON.parse(localStorage.getItem("quorate.session.1")));
  await tab.enter("configs", {}, "leaver");
  const headers = { Authorization: `Bearer ${(await stored()).token}` };
  const status = async () => (await cluster.send("GET", "/quorate/v1/namespaces", undefined, headers)).status;
  expect(await status()).toBe(200);
  await tab.choose("leaver", "Log out");
  await expect.poll(status).toBe(403);

  await tab.logIn("leaver");
  await page.route("**/quorate/v1/logout", (route) => route.abort());
  await tab.choose("leaver", "Log out");
  await expect(page.getByLabel("User name")).toHaveValue("");
  expect(await stored()).toBeNull();
});

test("one's own password is changed only with the present one", async ({ tab, namespace, cluster }) => {
  await cluster.createUser("changer", `${namespace.id}:*:*`, "r");
  await namespace.put("a", "1");
  await tab.enter("drafts", {}, "changer");
  await tab.choose("changer", "Change password");
  const present = tab.dialog.getByLabel(/^Present password/);
  await present.fill("not the password");
  await tab.dialog.getByLabel("New password").fill("another password");
  await tab.confirm("Save");
  await tab.sees("The present password is wrong");
  await present.fill(PASSWORD);
  await tab.finish("Save");
  await tab.link("Configs").click();
  await expect(tab.link("a")).toBeVisible();
  const login = new URLSearchParams({ username: "changer", password: "another password" });
  await cluster.ask("POST", "/nacos/v1/auth/login", login);
});

test("a namespace that only holds configs can be created, and then edited", async ({
  tab,
  page,
  cluster,
}) => {
  await new Namespace(cluster, "implied").put("a", "1");
  const row = page.getByRole("row", { name: "implied" });
  await tab.enter("namespaces");
  await expect(row).toContainText("Not created");
  await expect(row.getByRole("button")).toHaveText(["Create"]);
  await tab.button("Create implied").click();
  await tab.finish("Create");
  await expect(row.getByRole("button")).toHaveText(["Edit", "Delete"]);
});

test("users are prepared while logins are off", async ({ tabOfOwnCluster }) => {
  const tab = await tabOfOwnCluster({ hasLogins: false });
  await tab.open("users");
  await tab.sees("quorate auth enable");
  await tab.button("New user").click();
  await tab.dialog.getByLabel("User name").fill("early");
  await tab.dialog.getByLabel("Password").fill(PASSWORD);
  await tab.finish("Create");
  await expect(tab.button("Roles early")).toBeVisible();
  await tab.link("Tokens").click();
  await tab.sees("No tokens yet");
});
