// usage: with_ssh2.js PORT KEY KNOWN_HOSTS COMMAND TERMINAL_COMMAND
const { once } = require("node:events");
const { readFileSync } = require("node:fs");
const { text } = require("node:stream/consumers");
const { promisify } = require("node:util");
const { Client } = require("ssh2");

const call = (object, method, ...args) => promisify(object[method]).apply(object, args);

async function main(port, key, knownHosts, command, terminalCommand) {
  const client = new Client().connect({
    host: "127.0.0.1",
    port: Number(port),
    username: "shop",
    privateKey: readFileSync(key),
    hostVerifier: (hostKey) => readFileSync(knownHosts, "utf8").includes(hostKey.toString("base64")),
  });
  await once(client, "ready");

  const session = await call(client, "exec", command);
  session.end("input");
  const [stdout, stderr, [status]] = await Promise.all([text(session), text(session.stderr), once(session, "close")]);
  console.log(stdout, stderr, status);

  console.log(await text(await call(client, "exec", terminalCommand, { pty: { term: "vt220", rows: 31, cols: 101 } })));

  const sftp = await call(client, "sftp");
  await call(sftp, "fastPut", "original", "uploaded");
  await call(sftp, "fastGet", "uploaded", "downloaded");
  client.end();
}

main(...process.argv.slice(2));
