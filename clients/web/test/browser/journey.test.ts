import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import {
  balance,
  button,
  draft,
  drop,
  go,
  heading,
  inspect,
  line,
  openProfile,
  ownAddress,
  saved,
  saveWallet,
  see,
} from "./customer.js";
import { startSite } from "./site.js";

const leaf = (amount: number) => amount.toString(16).padStart(64, "0");

for (const backend of ["groth16", "spartan"]) {
  test(`a new wallet is paid and pays on, and a stranger checks that, under ${backend}`, async (t) => {
    const site = await startSite(t, { backend });
    await site.sumac("call create asset=USD --as bank");
    await site.audit();
    const ann = await openProfile(t, site.origin);
    const sent: string[] = [];
    ann.on("request", (request) =>
      sent.push(`${request.url()} ${request.postDataBuffer()?.toString("hex")}`),
    );
    await heading(ann, "Your wallet");
    await inspect(ann, "welcome");
    await button(ann, "Create a wallet").click();
    await heading(ann, "Save your wallet");
    await inspect(ann, "save");
    const wallet = await saveWallet(ann);
    const address = await ownAddress(ann);
    await writeFile(join(site.folder, "ann.wallet"), wallet, { mode: 0o600 });
    assert.equal((await site.sumac("wallet address ann.wallet main")).address, address);

    await site.sumac(`call issue asset=USD to=${address} amount=1000 --as bank`);
    await line(ann, 2).getByText("Not audited yet").waitFor();
    await balance(ann, "1\u202f000");

    const { address: bob } = await site.sumac("wallet address wallet bob");
    await draft(ann, "transfer", { Asset: "USD", To: bob, Amount: "2.50" });
    await see(ann, "There are no decimals here");
    await inspect(ann, "send");
    await ann.getByLabel("Amount").fill("250");
    await button(ann, "Review").click();
    await heading(ann, "Is this right?");
    await inspect(ann, "review");
    await button(ann, "Sign and send").click();
    await balance(ann, "750");
    assert.equal((await site.sumac("query balance asset=USD --as bob")).result, "250");
    const disclosure = await saved(ann, () => line(ann, 3).getByRole("button").click());

    const stranger = await openProfile(t, `${site.origin}/#check`);
    await drop(stranger, "paid.disclosure", disclosure);
    await heading(stranger, "Not audited yet");
    await inspect(stranger, "check-pending");
    await site.audit();
    await button(stranger, "Check again").click();
    await heading(stranger, "Audited");
    const shown = await stranger.getByRole("status").innerText();
    assert.match(
      shown,
      new RegExp(`${address}\\s+Asset\\s+USD\\s+To\\s+${bob}\\s+Amount\\s+250\\s`),
    );
    assert.equal(shown.includes("One party made"), backend === "groth16");
    await inspect(stranger, `check-${backend}`);

    assert.ok(disclosure.includes(leaf(250)));
    await drop(stranger, "more.disclosure", disclosure.replace(leaf(250), leaf(950)));
    await heading(stranger, "Not genuine");
    assert.doesNotMatch(await stranger.getByRole("status").innerText(), /950|Audited/);
    await inspect(stranger, "check-altered");

    await draft(ann, "transfer", { Asset: "USD", To: bob, Amount: "751" });
    await button(ann, "Sign and send").click();
    await line(ann, 4).getByText("Rejected, not audited yet").waitFor();
    await line(ann, 3).getByText("Audited", { exact: true }).waitFor();
    await inspect(ann, "account");
    await go(ann, "Settings");
    await heading(ann, "Settings");
    await inspect(ann, "settings");

    await writeFile(join(site.folder, "paid"), disclosure);
    assert.equal((await site.verify("disclosure paid --trace service/trace")).status, "audited");
    const places = [site.origin, site.settings.server];
    assert.ok(
      sent.length > 0 && sent.every((call) => places.some((place) => call.startsWith(`${place}/`))),
    );
    assert.ok(!sent.join().includes(JSON.parse(wallet).secret));
  });
}
