// The viewer as a test drives it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, afterEach } from "node:test";
import { launchBrowser } from "./browser.mjs";

const browser = await launchBrowser();
after(() => browser.close());

export const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });

/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
page.on("dialog", (dialog) => faults.push(`an alert: ${dialog.message()}`));
page.on(
    "console",
    (message) => /Content Security/.test(message.text()) && faults.push(message.text()),
);
page.on(
    "request",
    (request) =>
        /^(file|data|blob):|^http:\/\/127\.0\.0\.1:/.test(request.url()) ||
        faults.push(request.url()),
);
afterEach(() => assert.deepEqual(faults.splice(0), []));

/** From nothing, as from a bookmark. @param {string} address */
export async function open(address) {
    await page.goto("about:blank");
    await page.goto(address);
    await page.waitForSelector("main[data-shown]");
}

/** Waits for an element with this text. @param {string} selector @param {string | RegExp} hasText */
export function see(selector, hasText) {
    return page.locator(selector, { hasText }).first().waitFor();
}

export const SELECTED = "[role=treegrid] [aria-selected=true]";

/** @param {string} result @param {...string} options @returns {Record<string, any>} */
export function report(result, ...options) {
    const words = ["report", result, "--format=json", ...options];
    return JSON.parse(execFileSync("profile-hpc", words, { encoding: "utf8", maxBuffer: 1e8 }));
}

/** The rows that the first CSV button saves. @returns {Promise<Record<string, string>[]>} */
export async function savedRows() {
    const [download] = await Promise.all([
        page.waitForEvent("download"),
        page.getByRole("button", { name: "CSV" }).first().click(),
    ]);
    const lines = readFileSync(await download.path(), "utf8")
        .trimEnd()
        .split("\n");
    const [names, ...rows] = lines.map((line) =>
        [...line.matchAll(/(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/g)].map(
            ([, quoted, plain]) => quoted?.replaceAll('""', '"') ?? plain,
        ),
    );
    return rows.map((cells) => Object.fromEntries(names.map((name, i) => [name, cells[i]])));
}
