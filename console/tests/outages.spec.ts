import { expect, test } from "./fixtures";

test("a killed leader is shown, and without a quorum nothing typed is lost", async ({
  tab,
  page,
  namespace,
  cluster,
}) => {
  await namespace.put("a", "1");
  await cluster.ask("POST", "/quorate/v1/leader", { node: cluster.nodes[1] });
  await tab.enter("cluster");
  const card = (number) => page.getByRole("region", { name: cluster.nodes[number] });
  await expect(card(1)).toContainText("Leader");
  await tab.button("Check consistency").click();
  await tab.finish("Check now");
  await expect(page.getByText("Not yet")).toHaveCount(0);

  await cluster.kill(1);
  await expect(card(1)).toContainText("Unreachable");
  await expect(page.getByText("Leader", { exact: true })).toHaveCount(1);
  await tab.open("config", { dataId: "a" });
  await tab.append("2");
  await tab.publish();
  expect(await namespace.content("a")).toBe("12");

  await tab.append("3");
  await cluster.kill(2);
  await tab.sees("No quorum");
  await tab.link("Cluster").click();
  await expect(card(0)).toContainText("Not serving");
  page.once("dialog", (warning) => warning.accept());
  await page.reload();
  await page.goBack();
  await tab.append("4");
  await tab.button("Review and publish").click();
  await tab.confirm("Publish");
  await expect(tab.dialog).toContainText("The cluster cannot answer now");
  await cluster.revive();
  await tab.finish("Publish");
  await expect(page.getByText("No quorum")).toHaveCount(0);
  expect(await namespace.content("a")).toBe("1234");
});

test("a publish whose answer is lost is made once", async ({ tab, page, namespace, cluster }) => {
  await namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" });
  await tab.append("2");
  await page.route("**/quorate/v1/releases", (route) => route.fetch().then(() => route.abort()), {
    times: 1,
  });
  await tab.button("Review and publish").click();
  await tab.confirm("Publish");
  await tab.sees("The outcome is not known");
  await tab.finish("Publish");
  expect(
    (await cluster.ask("GET", `/quorate/v1/config/history?namespace=${namespace.id}&dataId=a`)).total,
  ).toBe(2);
});
