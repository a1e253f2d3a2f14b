// Drives the official Node client; ../README.md describes the protocol.
'use strict';

// By default all processes on a machine meet on port 7777 and share the first one's client, with
// its servers and namespace. Port 0 keeps each driver separate; it is read when the client loads.
process.env.NODE_CLUSTER_CLIENT_PORT = '0';

const { Console } = require('node:console');
const readline = require('node:readline');
const { NacosConfigClient, NacosNamingClient } = require('nacos');

function emit(message) {
  console.log(JSON.stringify(message));
}

async function execute({ client, naming }, { op, dataId, group, content, type, port }) {
  switch (op) {
    case 'publish':
      return client.publishSingle(dataId, group, content, { type });
    case 'get':
      return client.getConfig(dataId, group);
    case 'delete':
      return client.remove(dataId, group);
    case 'listen':
      client.subscribe({ dataId, group }, (latest) => {
        emit({ changed: { dataId, group, content: latest || null } });
      });
      return true;
    default:
      return discover(await naming(), op, dataId, group, port);
  }
}

async function discover(client, op, service, group, port) {
  const instance = { ip: '127.0.0.1', port };
  switch (op) {
    case 'register':
      await client.registerInstance(service, instance, group);
      return true;
    case 'deregister':
      await client.deregisterInstance(service, instance, group);
      return true;
    case 'instances':
      return healthyPorts(await client.getAllInstances(service, group, '', false));
    case 'subscribe':
      client.subscribe({ serviceName: service, groupName: group }, (instances) => {
        emit({ changed: { dataId: service, group, content: healthyPorts(instances) } });
      });
      return true;
    default:
      throw new Error(`unknown op: ${op}`);
  }
}

function healthyPorts(instances) {
  return instances.filter((it) => it.healthy).map((it) => it.port).sort((a, b) => a - b);
}

async function startNaming(options) {
  const client = new NacosNamingClient({ ...options, logger: new Console(process.stderr) });
  await client.ready();
  return client;
}

async function main(serverAddr, namespace, username, password) {
  const client = new NacosConfigClient({ serverAddr, namespace, username, password, cacheDir: '.' });
  client.on('error', (error) => console.error(String(error)));
  let started;
  const naming = () => (started ??= startNaming({ serverList: serverAddr, namespace, username, password }));

  for await (const line of readline.createInterface({ input: process.stdin })) {
    try {
      emit({ ok: await execute({ client, naming }, JSON.parse(line)) });
    } catch (error) {
      emit({ error: String(error) });
    }
  }
  // An open long poll would keep the process alive, even after client.close().
  process.stdout.write('', () => process.exit());
}

main(...process.argv.slice(2));
