import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import {
  balance,
  button,
  createWallet,
  draft,
  drop,
  go,
  heading,
  inspect,
  line,
  openProfile,
  see,
} from "./customer.js";
import { host, type Site, startSite, TOKEN } from "./site.js";

const MARKUP = "<img src=x onerror=alert(1)><a href=/>pay</a>";

async function assertText(page: Page): Promise<void> {
  await see(page, MARKUP);
  assert.equal(await page.locator("main img, main a").count(), 0);
}

/** Has the page talk to a service that differs only in the text of one method's doc. */
async function forgeDoc(site: Site, page: Page, doc: string): Promise<void> {
  const answer = await page.request.post(`${site.settings.server}/sumac.v1.Sumac/Describe`, {
    headers: { "content-type": "application/grpc-web+proto", accept: "application/grpc-web+proto" },
    data: Buffer.alloc(5),
  });
  const body = await answer.body();
  body.write(MARKUP, body.indexOf(doc));
  const hash = (...parts: (string | Buffer)[]) =>
    createHash("sha256")
      .update(Buffer.concat(parts.map((part) => Buffer.from(part))))
      .digest();
  const [start, trace] = [
    body.indexOf("sumac/v1/genesis\0"),
    await readFile(join(site.folder, "service/trace")),
  ];
  const [headerEnd, end] = [start + 17 + 4 * 32, start + trace.readUInt32BE(1)];
  hash("sumac/v1/genesis-body\0", body.subarray(headerEnd, end)).copy(body, headerEnd - 32);
  await site.configure({
    ...site.settings,
    service: hash(body.subarray(start, headerEnd)).toString("hex"),
  });
  await page.route("**/Describe", (route) => route.fulfill({ response: answer, body }));
}

test("custody's forms work, and markup in a value, a refusal or a schema stays text", async (t) => {
  const site = await startSite(t, { program: "custody", params: ["founder=sue", "delay=60"] });
  await site.audit();
  const page = await openProfile(t, site.origin);
  await page.getByLabel("Open a wallet's file").setInputFiles(join(site.folder, "wallet"));
  await heading(page, "Account: main");
  await go(page, "Settings");
  await page.getByLabel("Another name").fill(" sue ");
  await button(page, "Use this name").click();
  await heading(page, "Account: sue");
  const { address: sue } = await site.sumac("wallet address wallet sue");
  const send = async (seq: number) => {
    await button(page, "Sign and send").click();
    assert.doesNotMatch(await line(page, seq).innerText(), /Rejected/);
  };

  await draft(page, "appoint", { To: sue });
  await page.getByLabel("Role").selectOption("Teller");
  await button(page, "Review").click();
  await send(1);
  await site.sumac("call list asset=EUR fee_rate=0 limit=1000 --as sue");
  await draft(page, "deposit", {
    Transaction: "ab".repeat(32),
    Index: "0",
    Asset: "EUR",
    To: sue,
    Amount: "500",
  });
  await send(3);
  await draft(page, "seat", { "Part 1": sue });
  await inspect(page, "send-array");
  await go(page, "Account");
  await draft(page, "withdraw", { Id: "1", Asset: "EUR", Amount: "100", To: MARKUP });
  await send(4);
  await balance(page, "400");
  await assertText(page);
  await inspect(page, "account-custody");

  await page.route("**/Submit", (route) =>
    route.fulfill({
      headers: {
        "access-control-allow-origin": site.origin,
        "access-control-expose-headers": "*",
        "content-type": "application/grpc-web+proto",
        "grpc-status": "3",
        "grpc-message": encodeURIComponent(`no: ${MARKUP}`),
      },
    }),
  );
  await draft(page, "balance", { Asset: "EUR" });
  await button(page, "Sign and send").click();
  await see(page, `The service says: “no: ${MARKUP}”`);
  await assertText(page);

  await forgeDoc(site, page, "Credits one output of an outside transaction, once.");
  await page.reload();
  await go(page, "Send");
  await page.getByLabel("What do you want to do?").selectOption("deposit");
  await assertText(page);
});

test("typed settings reach a service with TLS and a token, from a listed origin only", async (t) => {
  const site = await startSite(t, { isGuarded: true });
  await site.configure({});
  const connect = async (page: Page, service: string) => {
    await page.getByLabel("Server").fill(site.settings.server);
    await page.getByLabel("Service id").fill(service);
    await button(page, "Connect").click();
  };
  const page = await openProfile(t, await host(t, join(site.folder, "unlisted")));
  await connect(page, site.settings.service);
  await see(page, "--web-origin");
  await page.goto(site.origin);
  await connect(page, "0".repeat(64));
  await see(page, "cannot be trusted");
  await inspect(page, "connect");
  await connect(page, ` ${site.settings.service.toUpperCase()} `);
  await createWallet(page);
  await see(page, "This service keeps no history");

  await draft(page, "create", { Asset: "USD" });
  await button(page, "Sign and send").click();
  await see(page, "The service wants an access token");
  await go(page, "Settings");
  await button(page, "Remove from this browser").click();
  await see(page, "Requests without an answer: 1");
  await page.getByLabel("Access token").fill(TOKEN);
  await button(page, "Connect").click();
  await button(page, "Send again").waitFor();
  assert.equal(await site.executed(), 0);
  await button(page, "Send again").click();
  await line(page, 1).getByText("Not checked").waitFor();
  await balance(page, "0");

  const second = await page.context().newPage();
  await second.goto(`${site.origin}/#settings`);
  await button(second, "Remove from this browser").click();
  await button(second, "I have the file: remove it").click();
  await Promise.all([heading(second, "Your wallet"), heading(page, "Your wallet")]);
});

test("a disclosure is checked however it was saved, and nothing else is called audited", async (t) => {
  const [site, other] = await Promise.all([startSite(t), startSite(t)]);
  const disclose = async ({ sumac, folder }: Site, name: string) => {
    await sumac(`call create asset=USD --as bank --disclosure ${name}`).catch(({ code }) =>
      assert.equal(code, 1),
    );
    return readFile(join(folder, name), "utf8");
  };
  const [good, rejected, foreign] = [
    await disclose(site, "a"),
    await disclose(site, "b"),
    await disclose(other, "a"),
  ];
  await Promise.all([site.audit(), other.audit()]);
  const page = await openProfile(t, `${site.origin}/#check`);
  const verdict = async (name: string, contents: string | Buffer) => {
    await drop(page, name, contents);
    return page.getByRole("status").getByRole("heading", { level: 2 }).innerText();
  };

  assert.equal(await verdict("notepad", `\ufeff${good.replaceAll("\n", "\r\n")}`), "Audited");
  assert.equal(await verdict("powershell", Buffer.from(`\ufeff${good}`, "utf16le")), "Audited");
  await see(page, "You have checked this same request before");
  assert.equal(await verdict("rejected", rejected), "Rejected, audited");
  await inspect(page, "check-rejected");
  assert.equal(await verdict("foreign", foreign), "Not from this service");
  assert.equal(await verdict("relabelled", good.replace('"create"', '"issue"')), "Not genuine");
  assert.equal(await verdict("cut", good.slice(0, 200)), "Not a disclosure");
  assert.equal(
    await verdict("wallet", await readFile(join(site.folder, "wallet"))),
    "Not a disclosure",
  );

  const attestation = join(site.folder, "page/attestation");
  await writeFile(attestation, await readFile(join(other.folder, "page/attestation")));
  assert.equal(await verdict("under another auditor", good), "Cannot be checked");
  await rm(attestation);
  assert.equal(await verdict("under none", good), "Cannot be checked now");

  await writeFile(join(site.folder, "page/frame.html"), '<iframe src="index.html"></iframe>');
  await page.goto(`${site.origin}/frame.html`);
  await page.frameLocator("iframe").getByText("does not work inside another").waitFor();
});
