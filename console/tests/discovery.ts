/** Providers and subscribers. Node's official client has no gRPC, so these tests speak it themselves. */

import { expect } from "@playwright/test";
import { connect } from "node:http2";
import { buffer } from "node:stream/consumers";

/** With these, an instance needs no heartbeats while a test runs. */
const LONG_LIVED = { "preserved.heart.beat.timeout": "3600000", "preserved.ip.delete.timeout": "3600000" };

/** A protobuf field that holds these strings or fields. */
function field(number, ...parts) {
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >> 7)]);
  return Buffer.concat([Buffer.from([(number << 3) | 2, ...varint(bytes.length)]), bytes]);
}

function message(type, token, body) {
  const metadata = field(2, field(3, type), field(7, field(1, "accessToken"), field(2, token)));
  const payload = Buffer.concat([metadata, field(3, field(2, JSON.stringify(body)))]);
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(payload.length, 1);
  return Buffer.concat([prefix, payload]);
}

export class Service {
  constructor(namespace, serviceName, groupName = "DEFAULT_GROUP") {
    this.namespace = namespace;
    this.cluster = namespace.cluster;
    this.names = { serviceName, groupName };
  }

  form(values) {
    return new URLSearchParams({ namespaceId: this.namespace.id, ...this.names, ...values });
  }

  ask(method, route, values) {
    return this.cluster.ask(method, `/nacos/v2/ns/${route}?${this.form(values)}`);
  }

  register(port, { metadata, ...values } = {}) {
    metadata = JSON.stringify({ ...LONG_LIVED, ...metadata });
    return this.ask("POST", "instance", { ip: "127.0.0.1", port, metadata, ...values });
  }

  /** In a cluster without probes, so that it keeps its health. The service must exist. */
  async registerPersistent(port) {
    const clusterName = "unchecked";
    await this.ask("PUT", "cluster", { clusterName, healthChecker: '{"type":"NONE"}' });
    await this.ask("POST", "instance", { ip: "127.0.0.1", port, clusterName, ephemeral: false });
  }

  deregister(port) {
    return this.ask("DELETE", "instance", { ip: "127.0.0.1", port });
  }

  /** The instances that clients are told of. */
  async hosts() {
    return (await this.ask("GET", "instance/list")).data.hosts;
  }

  /** Opens a gRPC connection to that node, which lasts until the test ends or `close` is called. */
  async connect(app, number = 0) {
    const [host, port] = this.cluster.nodes[number].split(":");
    // Tests kill nodes.
    const session = connect(`http://${host}:${Number(port) + 1000}`).on("error", () => {});
    const open = (path) =>
      session
        .request({ ":method": "POST", ":path": path, "content-type": "application/grpc", te: "trailers" })
        .on("error", () => {});
    const send = async (type, values) => {
      const body = { namespace: this.namespace.id, ...this.names, ...values };
      return String(await buffer(open("/Request/request").end(message(type, this.cluster.token, body))));
    };
    const call = (type, values) => expect.poll(() => send(type, values)).toContain('"resultCode":200');
    const setup = { clientVersion: "Nacos-Java-Client:v2.5.1", labels: { module: "naming", AppName: app } };
    open("/BiRequestStream/requestBiStream")
      .resume()
      .write(message("ConnectionSetupRequest", "", setup));
    const beats = setInterval(() => send("HealthCheckRequest").catch(() => {}), 3000);
    const close = () => {
      clearInterval(beats);
      session.destroy();
    };
    this.namespace.endings.push(close);
    return {
      close,
      subscribe: (clusters = "") => call("SubscribeServiceRequest", { subscribe: true, clusters }),
      register: (port) =>
        call("InstanceRequest", { type: "registerInstance", instance: { ip: "127.0.0.1", port } }),
    };
  }
}
