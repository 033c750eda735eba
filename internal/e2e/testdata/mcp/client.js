// Bridges a test to the official TypeScript client: each line of input is a call, and each line of output its result.
// A call with `abortable` is cancelled by the next line. One with `progress` prints a line for each report.
// The arguments are the command that starts the server.
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
const readline = require('node:readline');

(async () => {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.argv[2], args: process.argv.slice(3) }));
  // From here on, the client checks each result against its tool's schema.
  console.log(JSON.stringify(await client.listTools()));
  let pending;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    if (pending) {
      pending.abort();
      pending = undefined;
      continue;
    }
    const { abortable, progress, ...call } = JSON.parse(line);
    const print = (message) => console.log(JSON.stringify(message));
    if (abortable) {
      pending = new AbortController();
      client.callTool(call, undefined, { signal: pending.signal }).then(print, () => print({ aborted: true }));
    } else {
      print(await client.callTool(call, undefined, progress ? { onprogress: print } : {}));
    }
  }
  await client.close();
})().catch((error) => {
  console.error(error);
  process.exit(1);
});
