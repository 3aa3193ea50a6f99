// Answers each line of input, a request in JSON, with the command line that confines its command.
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';

const [packageDir, privateDir] = process.argv.slice(1);
const { SandboxManager, SandboxRuntimeConfigSchema } = await import(pathToFileURL(`${packageDir}/dist/index.js`));
let started = false;

async function wrap({ settings, home, shell, command }) {
  process.env.HOME = home || privateDir;
  const config = SandboxRuntimeConfigSchema.parse(settings);
  SandboxManager.updateConfig(config);
  if (!started) {
    const { errors, warnings } = SandboxManager.checkDependencies();
    if (errors.length + warnings.length > 0) throw new Error([...errors, ...warnings].join('; '));
    // Only this opens a way to a proxy. Without it a command has no network at all.
    if (config.network.httpProxyPort) await SandboxManager.initialize(config);
    started = true;
  }
  SandboxManager.cleanupAfterCommand(); // the server asks again only once the last line has been used
  return SandboxManager.wrapWithSandbox(command, shell);
}

process.stdout.on('error', () => {}); // the server has died, and the end of input follows
for await (const line of createInterface({ input: process.stdin })) {
  const reply = await wrap(JSON.parse(line)).then((line) => ({ line }), (error) => ({ error: error.message }));
  process.stdout.write(`${JSON.stringify(reply)}\n`);
}
await SandboxManager.reset();
rmSync(privateDir, { recursive: true, force: true });
