// Drives a server through a TypeScript client, and prints what came back as JSON for clients_test.go to judge.
// Usage: node drive.mjs (v1 | v2) BINARY < steps.json
// A step is {name, arguments, cancelOnProgress}.
import { text } from "node:stream/consumers";

const [generation, command] = process.argv.slice(2);
const v2 = generation === "v2";
const { Client } = await import(v2 ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = await import(v2 ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js");

const report = { errors: [], results: [] };
const client = new Client({ name: "drive", version: "1" }, v2 ? { versionNegotiation: { mode: "auto" } } : {});
client.onerror = (error) => report.errors.push(String(error));
await client.connect(new StdioClientTransport({ command, env: process.env }));
report.protocol = client.getNegotiatedProtocolVersion?.();
report.tools = (await client.listTools()).tools.map((tool) => tool.name);

for (const { cancelOnProgress, ...params } of JSON.parse(await text(process.stdin))) {
  const abort = new AbortController();
  const outcome = { progress: 0 };
  const onprogress = () => {
    outcome.progress++;
    if (cancelOnProgress) abort.abort();
  };
  const options = { signal: abort.signal, onprogress };
  try {
    Object.assign(outcome, await (v2 ? client.callTool(params, options) : client.callTool(params, undefined, options)));
  } catch (error) {
    if (!abort.signal.aborted) throw error;
    outcome.cancelled = true;
  }
  report.results.push(outcome);
}
await client.close();
console.log(JSON.stringify(report));
