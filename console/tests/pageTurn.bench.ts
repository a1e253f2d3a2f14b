/** Prints the time from a click on a page's number until its rows are painted, at 100,000 configs. */

import { expect, test } from "./fixtures";

const TURNS = 41;

test("a page turn", async ({ tab, page, namespace }) => {
  test.setTimeout(900_000);
  for (let first = 0; first < 100_000; first += 5000) {
    const config = (_, at) => ({
      dataId: `service-${String(first + at).padStart(6, "0")}.properties`,
      content: "size=20",
      appName: "shop",
      tags: "database,eu",
      description: "The pool of connections",
    });
    await namespace.release(Array.from({ length: 5000 }, config));
  }
  await tab.enter("configs");
  await expect(tab.link("service-000000.properties")).toBeVisible();
  const times = await page.evaluate(async (turns) => {
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const times = [];
    for (let turn = 1; turn <= turns; turn++) {
      const [start, first] = [performance.now(), `service-${String(50 * turn).padStart(6, "0")}`];
      document.querySelector("[aria-label='Next page']").click();
      while (!document.querySelector("tbody a").textContent.startsWith(first)) await frame();
      await frame();
      times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b).map(Math.round);
  }, TURNS);
  console.log(`median ${times[TURNS >> 1]} ms, from ${times[0]} to ${times.at(-1)}`);
});
