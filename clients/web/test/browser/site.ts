// A service, its auditor and a host of the page, all on loopback. `sumac` and `sumac-verify` come from PATH.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, extname, join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { promisify } from "node:util";

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
};
export const TOKEN = "a-token-of-some-length";

interface Plan {
  program?: string;
  backend?: string;
  params?: string[];
  /** The folder of a backup, to take in place of a new service. */
  backup?: string;
  /** With TLS and a token, and with no history. */
  isGuarded?: boolean;
}

/** Serves a copy of the built page, and returns its origin. */
export async function host(t: TestContext, folder: string): Promise<string> {
  await cp("dist", folder, { recursive: true });
  const server = createServer(async (request, response) => {
    const name = basename(request.url ?? "") || "index.html";
    const file = await readFile(join(folder, name)).catch(() => undefined);
    response.writeHead(file ? 200 : 404, { "content-type": TYPES[extname(name)] ?? "text/plain" });
    response.end(file);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function startSite(t: TestContext, plan: Plan = {}) {
  const { program = "ledger", backend = "spartan", params = [], backup, isGuarded } = plan;
  const folder = await mkdtemp(join(tmpdir(), "sumac-web-"));
  const env: NodeJS.ProcessEnv = { PATH: process.env.PATH, SUMAC_WALLET: "wallet" };
  const run = async (program: string, line: string) =>
    (await promisify(execFile)(program, line.split(" "), { cwd: folder, env })).stdout;
  const sumac = async (line: string) => JSON.parse(await run("sumac", `${line} --json`));
  const verify = async (line: string) => JSON.parse(await run("sumac-verify", `${line} --json`));

  const origin = await host(t, join(folder, "page"));
  await sumac("wallet new wallet");
  if (backup) {
    await cp(backup, join(folder, "backup"), { recursive: true });
    await run("chmod", "-R go= backup");
    await sumac("restore backup service --risk-reusing-seq");
  } else {
    await sumac(
      `setup ${program} keys --backend ${backend}${backend === "groth16" ? " --max-log-size 13" : ""}`,
    );
    await sumac(["init service --keys keys", ...params].join(" "));
  }
  const { service } = await sumac("status service");
  let flags = "--history";
  if (isGuarded) {
    const names = "-addext basicConstraints=critical,CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    await run(
      "openssl",
      `req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=sumac ${names}`,
    );
    await writeFile(join(folder, "tokens"), TOKEN);
    Object.assign(env, { SUMAC_CA: "cert", SUMAC_TOKEN: TOKEN });
    flags = "--tls-cert cert --tls-key key --tokens tokens";
  }
  let stop = async () => {};
  const serve = async (dir: string, listen: string): Promise<string> => {
    const line = `serve ${dir} --json --listen ${listen} --table-memory 0 --web-origin ${origin} ${flags}`;
    const child = spawn("sumac", line.split(" "), {
      cwd: folder,
      env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    const ended = once(child, "exit");
    stop = async () => void (await Promise.all([child.kill("SIGKILL"), ended]));
    const [started] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
    return JSON.parse(started).url;
  };
  t.after(() => stop().then(() => rm(folder, { recursive: true })));
  const server = await serve("service", "127.0.0.1:0");
  Object.assign(env, { SUMAC_SERVER: server, SUMAC_SERVICE: service });

  const { key: auditor } = await verify("keygen auditor.key");
  const settings = { server, service: service as string, auditor, attestation: "attestation" };
  const configure = (settings: object) =>
    writeFile(join(folder, "page/settings.json"), JSON.stringify(settings));
  const audit = async () => {
    await sumac("audit service");
    await verify(`attest ${server} --key auditor.key --out page/attestation`);
  };
  await configure(settings);
  const executed = async (): Promise<number> => (await sumac("status service")).executed;
  return {
    folder,
    origin,
    settings,
    sumac,
    verify,
    configure,
    audit,
    executed,
    stop: () => stop(),
    serve: (dir: string) => serve(dir, new URL(server).host),
  };
}

export type Site = Awaited<ReturnType<typeof startSite>>;
