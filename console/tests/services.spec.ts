import { Namespace } from "./cluster";
import { Service } from "./discovery";
import { expect, test } from "./fixtures";

const FIRST = "127.0.0.1:8001 (DEFAULT)";

function cells(page, text) {
  return page.getByRole("row").filter({ hasText: text }).first().getByRole("cell");
}

test("services appear by themselves, and the search and the page are in the URL", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  await new Service(new Namespace(cluster, "elsewhere"), "foreign").register(8001);
  await tab.enter("configs");
  await tab.link("Services").click();
  await tab.sees("No services here yet");
  const odd = new Service(namespace, "providers:a/b?c&d#e+%20", "PAYMENTS");
  await odd.register(8001);
  await odd.register(8002, { healthy: false });
  await odd.register(8003, { enabled: false });
  await expect(cells(page, "PAYMENTS")).toHaveText([/providers/, "PAYMENTS", "1 unhealthy", "3", "2", "1"]);

  await Promise.all(Array.from({ length: 51 }, (_, n) => new Service(namespace, `s${n + 10}`).register(80)));
  await tab.sees(`52 services in ${namespace.id}`);
  await tab.button("Next page").click();
  await page.reload();
  const names = page.getByRole("table").getByRole("link");
  await expect(names).toHaveText(["s60", odd.names.serviceName]);
  await page.getByLabel("Service or group").fill("absent");
  await tab.sees("Nothing matches");
  await page.getByLabel("Service or group").fill("payme");
  await expect(page).toHaveURL(/search=payme/);
  await page.reload();
  await expect(names).toHaveText([odd.names.serviceName]);
  await names.click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(odd.names.serviceName);
  await expect(tab.link("Services")).toHaveAttribute("aria-current", "page");
  await page.getByLabel("Address or cluster").fill(":8002");
  await expect(page.getByRole("row")).toHaveText([/Address/, /:8002/]);
});

test("instances show their owner and their true health, also under protection", async ({
  tab,
  page,
  namespace,
}) => {
  const shop = new Service(namespace, "shop");
  await shop.ask("POST", "service", { protectThreshold: 0.7 });
  await shop.register(8001, { weight: 0.25, metadata: { zone: "east" } });
  await shop.registerPersistent(8002);
  await shop.register(8003, { healthy: false });
  const provider = await shop.connect("shop");
  await provider.register(8004);
  await tab.enter("service", { service: "shop" });
  await expect(cells(page, ":8001")).toContainText(["Healthy", "Online", "0.25", "Heartbeats", "zone=east"]);
  await expect(cells(page, ":8002")).toContainText(["unchecked", "Persistent"]);
  await expect(cells(page, ":8004")).toContainText(["gRPC connection"]);
  await expect(page.getByText("Protection is active")).toBeHidden();

  provider.close();
  await tab.sees("At most 70% of the online instances are healthy");
  await expect(cells(page, ":8003")).toContainText(["Unhealthy"]);
  await expect(cells(page, ":8004")).toHaveCount(0);
  await tab.link("Services").click();
  await expect(cells(page, "shop")).toContainText(["Protection is active"]);
});

test("an instance goes offline and online only after a confirmation", async ({ tab, page, namespace }) => {
  const shop = new Service(namespace, "shop");
  const ports = async () => (await shop.hosts()).map((it) => it.port);
  await shop.register(8001);
  await shop.register(8002);
  await tab.enter("service", { service: "shop" });
  await tab.button(`Take offline ${FIRST}`).click();
  await tab.finish("Cancel");
  expect(await ports()).toEqual([8001, 8002]);
  await tab.button(`Take offline ${FIRST}`).click();
  await expect(tab.dialog).not.toContainText("No other instance");
  await tab.finish("Take offline");
  await expect(cells(page, ":8001").nth(2)).toHaveText("OfflineOverridden");
  expect(await ports()).toEqual([8002]);

  await tab.button("Take offline 127.0.0.1:8002 (DEFAULT)").click();
  await expect(tab.dialog).toContainText("No other instance is online and healthy.");
  await tab.finish("Cancel");
  await tab.button(`Bring online ${FIRST}`).click();
  await tab.finish("Bring online");
  await expect(cells(page, ":8001").nth(2)).toHaveText("Online");
  expect(await ports()).toEqual([8001, 8002]);
  await page.getByRole("tab", { name: "Timeline" }).click();
  await expect(page.getByRole("row")).toContainText(["online by nacos", "offline by nacos", "Registered"]);
});

test("an edit overrides only what was edited, and can be undone", async ({ tab, page, namespace }) => {
  const shop = new Service(namespace, "shop");
  const host = async () => (await shop.hosts())[0];
  const box = (name) => tab.dialog.getByRole("textbox", { name, exact: true });
  await shop.register(8001, { metadata: { zone: "east", version: "1" } });
  await tab.enter("service", { service: "shop" });
  await tab.button(`Edit ${FIRST}`).click();
  await box("zone").fill("west");
  await tab.confirm("Add a key");
  await box("Key").fill("canary");
  await box("Value").fill("yes");
  // The provider is deployed again while the dialog is open.
  await shop.deregister(8001);
  await tab.sees("This service does not exist");
  await shop.register(8001, { weight: 3, metadata: { zone: "east", version: "2" } });
  await tab.finish("Save");
  expect(await host()).toMatchObject({ weight: 3, metadata: { zone: "west", version: "2", canary: "yes" } });
  await expect(cells(page, ":8001").nth(5)).toContainText(/canary=yesOverridden.*=2zone=westOverridden/);

  await tab.button(`Edit ${FIRST}`).click();
  await tab.dialog.getByLabel("Weight").fill("1000000");
  await tab.sees("Weight: It must be from 0 to 10,000");
  await tab.dialog.getByLabel("Weight").fill("0");
  await tab.dialog.getByLabel("Remove the override of zone").check();
  await tab.dialog.getByLabel("Remove the override of canary").check();
  await tab.finish("Save");
  await expect(cells(page, ":8001").nth(3)).toHaveText("0Overridden");
  await expect(page.getByText("Overridden")).toHaveCount(1);
  await expect(cells(page, ":8001").nth(5)).toContainText("zone=east");
  await expect(page.getByText("canary")).toHaveCount(0);

  await tab.button(`Reset ${FIRST}`).click();
  await expect(tab.dialog).toContainText("again: weight");
  await tab.finish("Reset");
  await expect(cells(page, ":8001").nth(3)).toHaveText("3");
});

test("a service that is gone keeps its timeline", async ({ tab, page, namespace }) => {
  const shop = new Service(namespace, "shop");
  await tab.enter("service", { service: "shop", tab: "timeline" });
  await tab.sees("No recent events");
  await shop.register(8001);
  await shop.deregister(8001);
  await expect(page.getByRole("row")).toHaveText([/Time/, /:8001.*Removed/, /:8001.*Registered/]);
  await page.getByRole("tab", { name: "Instances" }).click();
  await tab.sees("This service does not exist");
});

test("subscribers of all nodes are listed, and a node that does not answer is named", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  const shop = new Service(namespace, "shop");
  await tab.enter("service", { service: "shop", tab: "subscribers" });
  await tab.sees("Nobody subscribes");
  await (await shop.connect("checkout", 2)).subscribe("east");
  await expect(cells(page, "checkout")).toContainText(["127.0.0.1:", "checkout", "v2.5.1", "east"]);

  await cluster.kill(2);
  await tab.sees(`${cluster.nodes[2]} did not answer`);
  await expect(page.getByText("Nobody subscribes")).toBeHidden();
  await (await shop.connect("gateway", 1)).subscribe();
  await expect(page.getByRole("row")).toHaveText([/Address/, /gateway.*All/]);
});

test("a grant for configs shows no services, and the grant editor offers one that does", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  const shop = new Service(namespace, "shop");
  await shop.register(8001);
  await cluster.createUser("watcher", `${namespace.id}:*:config/*`, "rw");
  await tab.enter("services", {}, "watcher");
  await tab.sees("You are not allowed to do this");
  await expect(page.getByText(/No services|0 services/)).toHaveCount(0);
  for (const name of ["Instances", "Subscribers", "Timeline"]) {
    await tab.open("service", { service: "shop", tab: name.toLowerCase() });
    await expect(page.getByRole("tabpanel", { name })).toHaveText(/^You are not allowed to do this/);
  }
  await tab.choose("watcher", "Log out");

  await tab.enter("roles");
  await tab.button("Add a grant watcher").click();
  const resource = tab.dialog.getByLabel("Resource").first();
  await resource.click();
  await expect(page.getByRole("listbox").getByRole("option")).toHaveCount(3);
  await page.keyboard.press("Escape");
  await resource.click();
  await page.getByRole("option", { name: "All services" }).click();
  await tab.finish("Grant");
  await tab.sees(`${namespace.id}:*:naming/* · Read`);
  await tab.choose("nacos", "Log out");

  await tab.enter("services", {}, "watcher");
  await tab.link("shop").click();
  await tab.sees(":8001");
  await expect(tab.button(`Take offline ${FIRST}`)).toHaveCount(0);
});

test("a wildcard grant covers services too", async ({ tab, namespace, cluster }) => {
  const shop = new Service(namespace, "shop");
  await shop.register(8001);
  await cluster.createUser("operator", `${namespace.id}:*:*`, "rw");
  await tab.enter("service", { service: "shop" }, "operator");
  await tab.button(`Take offline ${FIRST}`).click();
  await tab.finish("Take offline");
  expect(await shop.hosts()).toEqual([]);
});

test("long names and markup stay text, and fit a phone", async ({ tab, page, namespace }) => {
  const markup = (field) => `<img/src=x>${field}${"w".repeat(60)}&amp;`;
  const service = new Service(namespace, markup("name"));
  await service.ask("POST", "service", { metadata: JSON.stringify({ team: markup("team") }) });
  await service.register(8001, { metadata: { [markup("key")]: markup("value") } });
  await (await service.connect(markup("app"))).subscribe(markup("clusters"));
  const shows = async (within, ...fields) => {
    for (const field of fields) await expect(within.getByText(markup(field)).first()).toBeVisible();
    await expect(page.locator("img[src^=x]")).toHaveCount(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    expect(await within.evaluate((it) => it.scrollWidth - it.clientWidth)).toBe(0);
    const cutOff = (all) => all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.textContent);
    expect(await page.locator(".mantine-Badge-label").evaluateAll(cutOff)).toEqual([]);
  };
  const main = page.getByRole("main");
  await page.setViewportSize({ width: 390, height: 844 });
  await tab.enter("services");
  await shows(main, "name");
  await tab.link(markup("name")).click();
  await page.getByText("3 keys").click();
  await shows(main, "name", "team", "key", "value");
  await tab.button(`Edit ${FIRST}`).click();
  await tab.confirm("Add a key");
  await shows(tab.dialog, "key");
  await tab.finish("Cancel");
  await tab.button(`Take offline ${FIRST}`).click();
  await shows(tab.dialog, "name");
  await tab.finish("Take offline");
  await page.getByRole("tab", { name: "Subscribers" }).click();
  await shows(main, "app", "clusters");
  await page.getByRole("tab", { name: "Timeline" }).click();
  await tab.sees("offline by nacos");
  await shows(main);
});
