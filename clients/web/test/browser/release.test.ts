// What a browser stored with a release opens in every later one. In the sample, a new wallet was
// issued 900 USD, paid 100, confirmed that disclosure, and then signed for 50, which never arrived.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import {
  balance,
  button,
  draft,
  drop,
  go,
  line,
  openProfile,
  ownAddress,
  saved,
  see,
} from "./customer.js";
import { startSite } from "./site.js";

const SAMPLE = "../../apps/tests/release/0.1.1/web";
const OWN = "sumac1xgnkxwd870hza29lkr5antn4fqkf0j95zx0ers";
const PAYEE = "sumac1m3pr6eu4rsu47ghcflt3k0pfeyrgm4h5r79w89";

test("the storage of 0.1.1 gives its wallet, its history and its unanswered request", async (t) => {
  const site = await startSite(t, { backup: `${SAMPLE}/backup` });
  await site.audit();
  const page = await openProfile(t, "about:blank");
  const indexedDB = JSON.parse(await readFile(`${SAMPLE}/indexeddb.json`, "utf8"));
  const origin = { origin: site.origin, localStorage: [], indexedDB };
  await page.context().setStorageState({ cookies: [], origins: [origin] });
  await page.route("**/ReadHistory", (route) => route.abort());
  await page.goto(site.origin);

  assert.equal(await ownAddress(page), OWN);
  await balance(page, "800");
  const disclosure = await saved(page, () => line(page, 3).getByRole("button").click());
  await button(page, "Send again").click();
  await balance(page, "750");
  await draft(page, "transfer", { Asset: "USD", To: PAYEE, Amount: "100" });
  await see(page, "You have sent the very same before, as request 3");
  await go(page, "Check");
  await drop(page, "paid", disclosure);
  await see(page, "You have checked this same request before");
});
