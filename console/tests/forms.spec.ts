import { Namespace } from "./cluster";
import { expect, PASSWORD, test } from "./fixtures";

test("the focus starts in a dialog's first field, and never on what destroys", async ({
  tab,
  page,
  namespace,
}) => {
  await namespace.put("a", "1");
  await tab.enter("configs");
  for (const [view, opener, first] of [
    ["configs", "New config", "Data id"],
    ["configs", "Import", "Zip file"],
    ["config", "Delete", "Message"],
    ["namespaces", "New namespace", "Id"],
    ["users", "New user", "User name"],
    ["users", "Password nacos", "Present password"],
    ["roles", "New role", "Name"],
    ["tokens", "New token", "Name"],
  ]) {
    await tab.open(view, { dataId: "a" });
    await tab.button(opener).press("Enter");
    await expect(tab.dialog.getByLabel(first).first()).toBeFocused();
    await page.keyboard.press("Escape");
    await expect(tab.button(opener)).toBeFocused();
  }
  await tab.open("users");
  await tab.button("Delete nacos").press("Enter");
  await expect(tab.button("Cancel")).toBeFocused();
});

test("a password is changed by typing and Enter, once, and can be revealed", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  await cluster.createUser("typist", `${namespace.id}:*:*`, "r");
  await tab.enter("users", { search: "typist" });
  await tab.button("Password typist").click();
  const field = tab.dialog.getByLabel("New password");
  await expect(field).toBeFocused();
  await page.keyboard.type("typed blindly");
  await tab.confirm("Reveal");
  await expect(field).toHaveAttribute("type", "text");
  await field.evaluate(({ form }) => [form.requestSubmit(), form.requestSubmit()]);
  await tab.sees("The password of typist is changed");
  await cluster.ask(
    "POST",
    "/nacos/v1/auth/login",
    new URLSearchParams({ username: "typist", password: "typed blindly" }),
  );
  expect(
    (await cluster.ask("GET", "/quorate/v1/audit?action=user.password&subject=typist")).entries,
  ).toHaveLength(1);
});

test("a token's secret stays until it is dismissed, works, and is revoked", async ({
  tab,
  page,
  context,
  namespace,
  cluster,
}) => {
  await context.grantPermissions(["clipboard-read"]);
  await namespace.put("a", "1");
  await tab.enter("configs");
  await tab.link("Tokens").click();
  await tab.button("New token").click();
  await tab.dialog.getByLabel("Name").fill("deploy");
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("QUORATE_TOKEN")).toBeFocused();
  for (const key of ["Enter", "Escape"]) await page.keyboard.press(key);
  await page.mouse.click(5, 5);
  await page.goBack();
  await tab.confirm("Copy");
  const Authorization = `Bearer ${await page.evaluate(() => navigator.clipboard.readText())}`;
  await tab.dialog.getByLabel("I have stored it").check();
  await tab.finish("Done");

  const path = `/quorate/v1/config?namespace=${namespace.id}&dataId=a`;
  const status = async () => (await cluster.send("GET", path, undefined, { Authorization })).status;
  expect(await status()).toBe(200);
  await tab.link("Tokens").click();
  await tab.button("Revoke deploy").click();
  await tab.finish("Revoke");
  expect(await status()).toBe(403);
});

test("a field names its problem as it is typed, at the limit that the server has", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  await namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" });
  for (const [label, field, most, tooMuch, problem] of [
    [
      "Description",
      "description",
      "𝒳".repeat(128),
      "x",
      "Description: It has 129 characters, and may have 128",
    ],
    ["App", "appName", "x".repeat(128), "x", "App: It has 129 characters"],
    ["Tags", "tags", "x".repeat(64), "x", "It has 65 characters"],
    ["Tags", "tags", "1,2,3,4,5", ",6", "There are 6, and there may be 5"],
  ]) {
    const changes = [{ dataId: "a", content: "1", [field]: most + tooMuch }];
    expect((await cluster.send("POST", "/quorate/v1/releases", { changes })).status).toBe(400);
    await page.getByLabel(label).fill(most + tooMuch);
    await tab.sees(problem);
    await expect(tab.button("Review and publish")).toBeDisabled();
    await page.getByLabel(label).fill(most);
  }
  await tab.publish();

  await tab.append("2");
  await tab.review("Try as a beta");
  const addresses = tab.dialog.getByLabel("Other addresses");
  await expect(addresses).toBeFocused();
  for (const wrong of ["myhost", "10.7", "10.0.0.256", "010.0.0.1", "::g"]) {
    await addresses.fill(`10.0.0.7, ${wrong}`);
    await tab.sees(`Other addresses: “${wrong}” is not an IP address`);
  }
  await addresses.fill("10.0.0.7, fe80::1");
  await tab.finish("Publish to 2 addresses");
});

test("a role is made, with a warning about a namespace's display name", async ({ tab, page, cluster }) => {
  await new Namespace(cluster, "live").create("Customers");
  await cluster.nacos("POST", "auth/user", { username: "clerk", password: PASSWORD });
  await tab.enter("roles", { search: "CLERK" });
  await tab.button("New role").click();
  await tab.dialog.getByLabel("Name").first().fill("tills");
  await tab.dialog.getByLabel("First user").selectOption("clerk");
  await tab.dialog.getByLabel("Resource").first().fill("Customers:*:*");
  await tab.sees("No namespace has the id Customers");
  await tab.confirm("Use the id live");
  await tab.finish("Create");
  await expect(page.getByRole("row").nth(1)).toContainText("tillsclerklive:*:* · Read");
});

test("an admin is warned before dropping that role, and then loses the tables", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  await cluster.createUser("abdicator", `${namespace.id}:*:*`, "r");
  await cluster.ask("PUT", "/quorate/v1/admins/abdicator");
  await tab.enter("users", { search: "abdicator" }, "abdicator");
  await tab.button("Roles abdicator").click();
  await tab.dialog.locator(".mantine-Pill-root", { hasText: "ROLE_ADMIN" }).locator("button").click();
  await tab.sees("You will no longer be an admin");
  await tab.dialog.getByRole("checkbox").check();
  await tab.finish("Save");
  await tab.sees("You are not allowed to do this");
  await expect(page.getByRole("table")).toBeHidden();
});

test("a Chinese page gives the server's reasons in Chinese", async ({ tab, page, namespace }) => {
  await tab.enter("users");
  await tab.button("中文").click();
  await tab.button("新建用户").click();
  await tab.dialog.locator("[name=username]").fill("nacos");
  await tab.dialog.locator("[name=password]").fill(PASSWORD);
  await tab.confirm("创建");
  await tab.sees("nacos 已存在");
  await expect(page.getByText("already exist")).toBeHidden();
  await tab.open("config", { namespace: namespace.id, dataId: "x".repeat(256) });
  await tab.sees("Data ID不能超过 255 个字符");
});
