// Opens an asset on a ledger, pays, and saves the payment's disclosure.
//
//   node build/examples/ledger.js SERVER SERVICE_ID WALLET_FILE ASSET DISCLOSURE_FILE

import { readFile, writeFile } from "node:fs/promises";
import { Client, Wallet } from "sumac-client";

const [server, service, walletFile, asset, disclosureFile] = process.argv.slice(2);
if (!server || !service || !walletFile || !asset || !disclosureFile) {
  console.error("usage: ledger.js SERVER SERVICE_ID WALLET_FILE ASSET DISCLOSURE_FILE");
  process.exit(2);
}

const wallet = Wallet.parse(await readFile(walletFile, "utf8"));
const [bank, ann, bob] = [wallet.key("bank"), wallet.key("ann"), wallet.key("bob")];
const client = await Client.connect({ server, service, token: process.env.SUMAC_TOKEN });

const replies = [
  await client.call(bank, "create", { asset }),
  await client.call(bank, "issue", { asset, to: ann.address, amount: 10n ** 20n }),
  await client.call(bob, "retire", { asset, amount: 1 }),
];
const paid = await client.call(ann, "transfer", { asset, to: bob.address, amount: 250 });
for (const { seq, method, rejected } of [...replies, paid]) {
  console.log(`${seq} ${method} ${rejected ?? "accepted"}`);
}
await writeFile(disclosureFile, paid.disclosureFile(), { mode: 0o600, flag: "wx" });

const { result, asOf } = await client.query(ann, "balance", { asset });
console.log(`ann holds ${result} as of ${asOf}`);

if (client.keepsHistory) {
  for (const { seq, method, args } of (await client.history(bob)).requests) {
    console.log(`bob sees ${seq} ${method} ${args.amount}`);
  }
}
