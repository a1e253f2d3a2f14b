/** Three real nodes, and an official Nacos client. */

import { expect } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const PASSWORD = "the admin's password";

async function isFree(port) {
  const socket = connect(port, "127.0.0.1");
  const isTaken = await once(socket, "connect").then(
    () => true,
    () => false,
  );
  socket.destroy();
  return !isTaken;
}

async function freePorts() {
  const ports = [];
  for (let port = 27_000; ports.length < 3; port++) {
    if ((await Promise.all([port - 1000, port, port + 1000].map(isFree))).every(Boolean)) ports.push(port);
  }
  return ports;
}

async function end(child) {
  if (child.exitCode === null && child.signalCode === null) {
    child.kill("SIGKILL");
    await once(child, "exit");
  }
}

export class Cluster {
  dir = mkdtempSync(join(tmpdir(), "quorate-console-"));
  nodes = [];
  processes = [];

  constructor({ hasLogins = true } = {}) {
    this.hasLogins = hasLogins;
  }

  async start() {
    this.nodes = (await freePorts()).map((port) => `127.0.0.1:${port}`);
    await this.revive();
    if (!this.hasLogins) return;
    const login = new URLSearchParams({ username: "nacos", password: PASSWORD });
    this.token = (await this.ask("POST", "/nacos/v1/auth/login", login)).accessToken;
  }

  /** Starts those that are not running. */
  async revive() {
    const env = {
      ...(this.hasLogins && { QUORATE_AUTH: "true", QUORATE_ADMIN_PASSWORD: PASSWORD }),
      QUORATE_CLUSTER_SECRET: "a secret for these tests alone",
    };
    this.nodes.forEach((node, number) => {
      const flags = [
        "--port",
        node.split(":")[1],
        "--members",
        this.nodes.join(),
        "--data-dir",
        join(this.dir, `${number}`),
      ];
      const log = openSync(join(this.dir, `${number}.log`), "a");
      this.processes[number] ??= spawn(process.env.QUORATE_BINARY, ["serve", ...flags], {
        env,
        stdio: ["ignore", log, log],
      });
    });
    for (const node of this.nodes) {
      const isReady = () =>
        fetch(`http://${node}/nacos/v1/console/health/readiness`).then(
          (it) => it.ok,
          () => false,
        );
      await expect.poll(isReady, { timeout: 60_000 }).toBe(true);
    }
  }

  async kill(number) {
    if (this.processes[number]) await end(this.processes[number]);
    this.processes[number] = undefined;
  }

  async stop() {
    await Promise.all(this.nodes.map((_, number) => this.kill(number)));
    rmSync(this.dir, { recursive: true });
  }

  send(method, path, body, headers = {}, signal) {
    const isJson = body && !(body instanceof URLSearchParams);
    headers = { Authorization: `Bearer ${this.token}`, ...headers };
    return fetch(`http://${this.nodes[0]}${path}`, {
      method,
      headers,
      signal,
      body: isJson ? JSON.stringify(body) : body,
    });
  }

  async ask(...request) {
    const response = await this.send(...request);
    const text = await response.text();
    expect(response.ok, text).toBe(true);
    return text && JSON.parse(text);
  }

  async createUser(username, resource, action) {
    const forms = {
      user: { username, password: PASSWORD },
      role: { username, role: username },
      permission: { role: username, resource, action },
    };
    for (const [route, form] of Object.entries(forms))
      await this.ask("POST", `/nacos/v3/auth/${route}`, new URLSearchParams(form));
  }
}

/** The configs of one test. */
export class Namespace {
  endings = [];

  constructor(cluster, id) {
    this.cluster = cluster;
    this.id = id;
  }

  create(namespaceName = this.id, namespaceDesc = "") {
    const form = new URLSearchParams({ namespaceId: this.id, namespaceName, namespaceDesc });
    return this.cluster.ask("POST", "/nacos/v3/admin/core/namespace", form);
  }

  async release(changes, message = "") {
    return (await this.cluster.ask("POST", "/quorate/v1/releases", { namespace: this.id, message, changes }))
      .revision;
  }

  put(dataId, content, message) {
    return this.release([{ dataId, content }], message);
  }

  /** Null if there is none. */
  async read(dataId, more = "") {
    const response = await this.cluster.send(
      "GET",
      `/quorate/v1/config?namespace=${this.id}&dataId=${dataId}${more}`,
    );
    expect([200, 404]).toContain(response.status);
    return response.ok ? response.json() : null;
  }

  async content(dataId, more) {
    return (await this.read(dataId, more))?.content ?? null;
  }

  /** One poll from that address, with the content that it is served now. Returns once it is held. */
  async poll(dataId, address, which) {
    const { md5 } = await this.read(dataId, which);
    const form = new URLSearchParams({
      "Listening-Configs": `${dataId}\x02DEFAULT_GROUP\x02${md5}\x02${this.id}\x01`,
    });
    const [headers, stop] = [
      { "Long-Pulling-Timeout": "300000", "X-Forwarded-For": address },
      new AbortController(),
    ];
    this.cluster.send("POST", "/nacos/v1/cs/configs/listener", form, headers, stop.signal).catch(() => {});
    this.endings.push(() => stop.abort());
    await this.heard(dataId, address);
  }

  async heard(dataId, address) {
    const path = `/nacos/v3/admin/cs/config/listener?namespaceId=${this.id}&groupName=DEFAULT_GROUP&dataId=${dataId}`;
    await expect
      .poll(async () => Object.keys((await this.cluster.ask("GET", path)).data.listenersStatus))
      .toContain(address);
  }

  /** Gives the contents that Node's official client has been told of. */
  async listen(dataId) {
    const scratch = mkdtempSync(join(this.cluster.dir, "client-"));
    const run = ["run", "node", this.cluster.nodes.join(), this.id, scratch, "nacos", PASSWORD];
    const client = spawn(join(import.meta.dirname, "../../scripts/clients"), run, {
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.endings.push(() => end(client));
    const contents = [];
    createInterface(client.stdout).on("line", (line) => {
      const content = JSON.parse(line).changed?.content;
      if (content) contents.push(content);
    });
    client.stdin.write(`${JSON.stringify({ op: "listen", dataId, group: "DEFAULT_GROUP" })}\n`);
    await this.heard(dataId, "127.0.0.1");
    return contents;
  }
}
