/** The console over TLS, and behind `deploy/nginx.conf`. */

import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { end, freePorts } from "./cluster";
import { expect, test } from "./fixtures";

test.use({ ignoreHTTPSErrors: true });

/** Uses both of the server's APIs, with reads and writes. */
async function work(tab) {
  await tab.namespace.put("a", "1");
  await tab.enter("config", { dataId: "a" });
  await tab.append("2");
  await tab.publish();
  expect(await tab.namespace.content("a")).toBe("12");
  await tab.link("Configs").click();
  await tab.button("Export").click();
  await Promise.all([tab.page.waitForEvent("download"), tab.finish("Download")]);
}

test("over TLS", async ({ tabOfOwnCluster, page }, info) => {
  const [cert, key] = [info.outputPath("cert.pem"), info.outputPath("key.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=127.0.0.1".split(" ");
  execFileSync("openssl", [...request, "-out", cert, "-keyout", key], { stdio: "ignore" });
  const tab = await tabOfOwnCluster({ flags: ["--tls-cert", cert, "--tls-key", key, "--tls-optional"] });
  const { nodes } = tab.namespace.cluster;
  tab.origin = `https://${nodes[0]}`;
  await work(tab);
  await tab.link("Cluster").click();
  await expect(page.getByRole("link", { name: nodes[1] })).toHaveAttribute("href", /^https:/);
});

test("behind nginx, which also outlasts a node", async ({ tab, namespace, cluster }) => {
  const front = `127.0.0.1:${(await freePorts(1, 27_100))[0]}`;
  const shipped = readFileSync(join(import.meta.dirname, "../../deploy/nginx.conf"), "utf8");
  const ours = shipped.replace(/127\.0\.0\.1:(\d+)/g, (_, port) => cluster.nodes[port - 8848] ?? front);
  const dir = join(cluster.dir, "nginx");
  mkdirSync(dir);
  writeFileSync(join(dir, "nginx.conf"), ours);
  // As one process, so that no worker outlives the test.
  const nginx = spawn("nginx", ["-p", dir, "-c", "nginx.conf", "-g", "daemon off; master_process off;"]);
  namespace.endings.push(() => end(nginx));
  tab.origin = `http://${front}`;
  await expect
    .poll(() =>
      fetch(tab.origin).then(
        (it) => it.ok,
        () => false,
      ),
    )
    .toBe(true);
  await work(tab);

  await cluster.lead(0);
  await cluster.kill(2);
  await tab.link("a").click();
  await tab.append("3");
  await tab.publish();
  expect(await namespace.content("a")).toBe("123");
});
