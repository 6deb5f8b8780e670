// A customer at a Chromium profile of their own. The browser comes from PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import axe from "axe-core";
import { chromium, type Page } from "playwright-core";

const WIDE = { width: 1280, height: 800 };
const NARROW = { width: 340, height: 700 };
/** Only a test that has hung takes this long. */
const PATIENCE_MS = 120_000;

export async function openProfile(t: TestContext, url: string): Promise<Page> {
  const profile = await mkdtemp(join(tmpdir(), "sumac-profile-"));
  const context = await chromium.launchPersistentContext(profile, {
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    ignoreHTTPSErrors: true,
    viewport: WIDE,
  });
  const errors: unknown[] = [];
  context.on("weberror", (error) => errors.push(error.error()));
  context.setDefaultTimeout(PATIENCE_MS);
  t.after(async () => {
    await context.close();
    await rm(profile, { recursive: true });
    assert.deepEqual(errors, []);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole("region", { name });
export const see = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
export const heading = (page: Page, name: string) =>
  page.getByRole("heading", { name, exact: true }).waitFor();
export const go = (page: Page, name: string) =>
  page.getByRole("link", { name, exact: true }).click();

/** The history's line of a request. */
export const line = (page: Page, seq: number) =>
  region(page, "History")
    .getByRole("listitem")
    .filter({ hasText: `request ${seq}` });

export const balance = (page: Page, figure: string) =>
  region(page, "Balances").getByText(figure, { exact: true }).waitFor();

/** Holds the screen to the rules of accessibility, wide and narrow. `SUMAC_SCREENS` names a folder for pictures. */
export async function inspect(page: Page, name: string): Promise<void> {
  await page.evaluate(axe.source);
  for (const size of [NARROW, WIDE]) {
    await page.setViewportSize(size);
    const faults = await page.evaluate("axe.run({ preload: false }).then((run) => run.violations)");
    assert.deepEqual(
      (faults as axe.Result[]).map(({ id, nodes }) => [id, nodes[0]?.html]),
      [],
      name,
    );
    assert.ok(
      await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
      `${name} overflows`,
    );
    const folder = process.env.SUMAC_SCREENS;
    if (folder)
      await page.screenshot({ path: join(folder, `${name}-${size.width}.png`), fullPage: true });
  }
}

/** The text of the file that `act` makes the page save. */
export async function saved(page: Page, act: () => Promise<void>): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent("download"), act()]);
  return readFile(await download.path(), "utf8");
}

export const ownAddress = (page: Page) => region(page, "Your address").locator("code").innerText();

export const walletFile = (text: string) => ({
  name: "sumac.wallet",
  mimeType: "text/plain",
  buffer: Buffer.from(text),
});

export async function saveWallet(page: Page): Promise<string> {
  const text = await saved(page, () => button(page, "Save the wallet's file").click());
  await page.getByLabel("Then choose the saved file").setInputFiles(walletFile(text));
  return text;
}

export async function createWallet(page: Page): Promise<string> {
  await button(page, "Create a wallet").click();
  await saveWallet(page);
  return ownAddress(page);
}

/** Fills in a method's form, and goes on to the review. */
export async function draft(page: Page, method: string, fields: Record<string, string>) {
  await go(page, "Send");
  await page.getByLabel("What do you want to do?").selectOption(method);
  for (const [label, text] of Object.entries(fields)) {
    await page.getByLabel(label, { exact: true }).fill(text);
  }
  await button(page, "Review").click();
}

export async function drop(page: Page, name: string, contents: string | Buffer): Promise<void> {
  await heading(page, "Check a disclosure");
  const dataTransfer = await page.evaluateHandle(
    ({ name, bytes }) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    },
    { name, bytes: [...Buffer.from(contents)] },
  );
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await see(page, `The verdict on ${name}`);
}
