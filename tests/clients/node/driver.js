// Drives the official Node client; ../README.md describes the protocol.
'use strict';

// By default all processes on a machine meet on port 7777 and share the first one's client, with
// its servers and namespace. Port 0 keeps each driver separate; it is read when the client loads.
process.env.NODE_CLUSTER_CLIENT_PORT = '0';

const readline = require('node:readline');
const { NacosConfigClient } = require('nacos');

function emit(message) {
  console.log(JSON.stringify(message));
}

function execute(client, { op, dataId, group, content, type }) {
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
      throw new Error(`unknown op: ${op}`);
  }
}

async function main(serverAddr, namespace, username, password) {
  const client = new NacosConfigClient({ serverAddr, namespace, username, password, cacheDir: '.' });
  client.on('error', (error) => console.error(String(error)));

  for await (const line of readline.createInterface({ input: process.stdin })) {
    try {
      emit({ ok: await execute(client, JSON.parse(line)) });
    } catch (error) {
      emit({ error: String(error) });
    }
  }
  // An open long poll would keep the process alive, even after client.close().
  process.stdout.write('', () => process.exit());
}

main(...process.argv.slice(2));
