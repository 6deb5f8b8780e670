import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import type { Page } from "playwright-core";
import {
  balance,
  button,
  createWallet,
  draft,
  heading,
  inspect,
  line,
  openProfile,
  ownAddress,
  region,
  saved,
  see,
  walletFile,
} from "./customer.js";
import { startSite } from "./site.js";

async function funded(t: TestContext, enter: (page: Page) => Promise<string>) {
  const site = await startSite(t);
  await site.sumac("call create asset=USD --as bank");
  await site.audit();
  const page = await openProfile(t, site.origin);
  await site.sumac(`call issue asset=USD to=${await enter(page)} amount=900 --as bank`);
  await balance(page, "900");
  const bob: string = (await site.sumac("wallet address wallet bob")).address;
  return { site, page, bob };
}

test("no reload, second tab or double click pays twice", async (t) => {
  const { site, page, bob } = await funded(t, createWallet);
  const context = page.context();
  const pay = (page: Page, amount: number) =>
    draft(page, "transfer", { Asset: "USD", To: bob, Amount: `${amount}` });
  // The history would settle a request by itself.
  await context.route("**/ReadHistory", (route) => route.abort());
  await page.reload();

  // It runs, and every answer is lost.
  const sendings = new Set<string | undefined>();
  await context.route("**/Submit", async (route) => {
    sendings.add(route.request().postDataBuffer()?.toString("hex"));
    await route.fetch();
    await route.abort();
  });
  await pay(page, 100);
  await button(page, "Sign and send").dblclick();
  await see(page, "The request may have run");
  await inspect(page, "unanswered");
  assert.equal(await site.executed(), 3);
  const second = await context.newPage();
  await second.goto(site.origin);
  await pay(second, 100);
  await button(second, "Sign and send").click();
  await see(second, "The same request still has no answer");
  await second.close();
  await context.unrouteAll({ behavior: "ignoreErrors" });
  await context.route("**/ReadHistory", (route) => route.abort());
  await page.reload();
  await line(page, 3).waitFor();
  await balance(page, "800");
  await region(page, "Not answered yet").waitFor({ state: "detached" });
  assert.deepEqual([sendings.size, await site.executed()], [1, 3]);

  // The same again is the user's choice. It never arrives, and an hour later it waits to be asked for.
  await context.route("**/Submit", (route) => route.abort());
  await pay(page, 100);
  await see(page, "You have sent the very same before, as request 3");
  await button(page, "Sign and send").click();
  await see(page, "It is safe to reload");
  await page.clock.setSystemTime(Date.now() + 3_600_000);
  await page.reload();
  await button(page, "Send again").waitFor();
  await context.unrouteAll();
  await page.clock.setSystemTime(Date.now());
  assert.equal(await site.executed(), 3);
  await button(page, "Send again").click();
  await balance(page, "700");
  await page.reload();
  await line(page, 4).waitFor();
  assert.equal(await site.executed(), 4);
});

test("a request that is taken back while the server is slow, or is never reviewed, is not sent", async (t) => {
  const { site, page, bob } = await funded(t, createWallet);
  await draft(page, "transfer", { Asset: "USD", To: bob, Amount: "500" });
  // The second half of a double click on "Review".
  await button(page, "Sign and send").dispatchEvent("click", { detail: 2 });
  let resume = () => {};
  const resumed = new Promise<void>((resolve) => {
    resume = resolve;
  });
  await page.route("**/Describe", (route) => resumed.then(() => route.continue()));
  // A client asks for the next seq again before it signs, once it has been a while.
  await page.clock.setSystemTime(Date.now() + 60_000);
  await button(page, "Sign and send").click();
  await see(page, "Nothing is sent yet");
  await button(page, "Change it").click();
  await page.getByLabel("Amount").fill("50");
  await button(page, "Review").click();
  await button(page, "Sign and send").click();
  resume();
  await balance(page, "850");
  await page.reload();
  await line(page, 3).waitFor();
  assert.equal(await site.executed(), 3);
});

test("disclosures outlast a service that is down, or that goes back and changes its key", async (t) => {
  const { site, page, bob } = await funded(t, createWallet);
  await site.sumac("backup service backup");
  await draft(page, "transfer", { Asset: "USD", To: bob, Amount: "100" });
  await button(page, "Sign and send").click();
  const disclosure = await saved(page, () => line(page, 3).getByRole("button").click());

  await site.stop();
  await page.reload();
  const kept = region(page, "Kept in this browser").getByRole("button").first();
  assert.equal(await saved(page, () => kept.click()), disclosure);
  await inspect(page, "down");

  await site.sumac("restore backup restored --risk-reusing-seq");
  await site.serve("restored");
  await site.sumac("govern operator-key restored");
  await page.reload();
  await line(page, 3).getByText("no longer holds").waitFor();
  assert.equal(await saved(page, () => line(page, 3).getByRole("button").click()), disclosure);
  await draft(page, "transfer", { Asset: "USD", To: bob, Amount: "7" });
  await button(page, "Sign and send").click();
  await balance(page, "893");
});

/** Presses Tab until the control with that text or label has the focus. */
async function tabTo(page: Page, name: string): Promise<void> {
  const focused = () =>
    page.evaluate(() => {
      const control = document.activeElement as HTMLInputElement;
      return (control.labels?.[0] ?? control).textContent;
    });
  for (let presses = 0; (await focused()) !== name; presses++) {
    assert.ok(presses < 30, `Tab does not reach ${name}`);
    await page.keyboard.press("Tab");
  }
}

async function press(page: Page, name: string, leadsTo: string): Promise<void> {
  await tabTo(page, name);
  await page.keyboard.press("Enter");
  await page.locator("h1:focus", { hasText: leadsTo }).waitFor();
}

test("the keyboard alone makes a wallet, pays and saves the disclosure", async (t) => {
  const { page, bob } = await funded(t, async (page) => {
    await heading(page, "Your wallet");
    await press(page, "Create a wallet", "Save your wallet");
    await tabTo(page, "Save the wallet's file");
    const text = await saved(page, () => page.keyboard.press("Enter"));
    const choosing = page.waitForEvent("filechooser");
    await tabTo(page, "Then choose the saved file");
    await page.keyboard.press("Enter");
    await (await choosing).setFiles(walletFile(text));
    return ownAddress(page);
  });
  await press(page, "Send", "Send a request");
  for (const [name, text] of Object.entries({
    "What do you want to do?": "Transfer",
    Asset: "USD",
    To: bob.slice(1),
    Amount: "5\n",
  })) {
    await tabTo(page, name);
    await page.keyboard.type(text);
  }
  await page.locator(":focus[aria-invalid=true]").waitFor();
  await page.keyboard.press("Home");
  await page.keyboard.type("s");
  await press(page, "Review", "Is this right?");
  await press(page, "Sign and send", "Account");
  await line(page, 3).waitFor();
  await region(page, "Not answered yet").waitFor({ state: "detached" });
  await tabTo(page, "Save disclosure");
  assert.equal(JSON.parse(await saved(page, () => page.keyboard.press("Enter"))).seq, 3);
});
