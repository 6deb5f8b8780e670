// What apps/tests/client/typescript.rs runs against real services. It prints JSON.

import { readFileSync, writeFileSync } from "node:fs";
import { Client, type Reply, type Value, Wallet } from "sumac-client";

const { SUMAC_SERVER = "", SUMAC_SERVICE = "", SUMAC_WALLET = "" } = process.env;
const text = (path: string): string => readFileSync(path, "utf8");
const wallet = Wallet.parse(text(SUMAC_WALLET));
const client = await Client.connect({ server: SUMAC_SERVER, service: SUMAC_SERVICE });

function summary({ seq, method, args, result, rejected, published, time }: Reply): object {
  return { seq, method, args, result, rejected, published, time };
}

async function check(attestationFile = "", auditor = "", ...files: string[]): Promise<object> {
  const options = { attestation: readFileSync(attestationFile), auditor };
  const standings = await Promise.all(files.map((file) => client.check(text(file), options)));
  return standings.map((standing) =>
    "reply" in standing ? { ...standing, reply: summary(standing.reply) } : standing,
  );
}

async function send(requestFile = "", receiptFile = ""): Promise<object> {
  const reply = await client.submit(client.load(text(requestFile)));
  writeFileSync(receiptFile, reply.receiptFile());
  return summary(reply);
}

async function custody(founder = "", disclosureFile = ""): Promise<object> {
  const [admin, ann, asset] = [wallet.key(founder), wallet.key("ann"), "EUR"];
  const transaction = Uint8Array.from({ length: 32 }, (_, index) => index);
  const followed = client.follow(ann)[Symbol.asyncIterator]().next();
  await client.call(admin, "list", { asset, fee_rate: 0, limit: 1000 });
  await client.call(admin, "deposit", {
    transaction,
    index: 0,
    asset,
    to: ann.address,
    amount: 900,
  });
  const to = "DE89370400440532013000";
  const withdrawn = await client.call(ann, "withdraw", { id: 1, asset, amount: 500, to });
  writeFileSync(disclosureFile, withdrawn.disclosureFile());
  return {
    withdrawn: summary(withdrawn),
    owed: summary(await client.call(admin, "liabilities", { asset })),
    balance: await client.query(ann, "balance", { asset }),
    followed: summary((await followed).value),
  };
}

function printable(_name: string, value: Value): Value {
  if (value instanceof Uint8Array) return Buffer.from(value).toString("hex");
  return typeof value === "bigint" ? String(value) : value;
}

const [command, ...words] = process.argv.slice(2);
const run = { check, send, custody }[command as "check" | "send" | "custody"];
console.log(JSON.stringify(await run(...words), printable));
