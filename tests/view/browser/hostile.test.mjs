// Markup in every name, through the catalogue of ./results and the snapshot in ./unpacked.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { serve } from "./browser.mjs";
import { open, page, savedRows, see } from "./page.mjs";

const server = await serve("results");
after(server.stop);
const NAME = "<img src=x onerror=alert(1)>.zip";

/** @param {string} address ends where a parameter can follow */
async function visitAll(address) {
    /**
     * No view may follow itself, or the last page would pass for it.
     * @param {string} view @param {string} selector @param {string} text
     */
    const visit = async (view, selector, text) => {
        await page.goto(`${address}view=${view}`);
        await page.waitForSelector(`main[data-shown=${view.split("&")[0]}]`);
        await see(selector, text);
        assert.equal(await page.locator("img, main script, h1 b").count(), 0);
        assert.match(await page.title(), /^<b>bold/);
    };
    await visit("summary", "#job", "<script>alert(1)</script>");
    await visit("timeline", "#profile", "__proto__");
    await visit("top-down&search=<", ".match", "<img src=x onerror=document.title='hacked'>");
    await visit("flat&search=main", ".source .code", `</script><img src=x onerror="document.title`);
    await visit("loops", ".row", "<img src=x onerror=alert(1)>&.c");
    await visit("flat", ".row", "</script><script>");
    assert.ok((await savedRows()).some((row) => row.name === "'=HYPERLINK(1,2)"));
}

test("a snapshot shows it all as text", () =>
    visitAll(`${pathToFileURL("unpacked/hostile/index.html")}#`));

test("an archive dropped into the catalogue is listed, and shown as text", async () => {
    await open(server.address);
    await see("[role=status]", "0 results");
    const dataTransfer = await page.evaluateHandle(
        ({ name, base64 }) => {
            const transfer = new DataTransfer();
            transfer.items.add(
                new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name),
            );
            return transfer;
        },
        { name: NAME, base64: readFileSync("hostile.zip", "base64") },
    );
    await page.dispatchEvent(".grid", "drop", { dataTransfer });
    await page.getByRole("link", { name: NAME }).click();
    await see("h1", "<b>bold");
    assert.ok(existsSync(`results/${NAME}`));
    await visitAll(`${server.address}#result=${encodeURIComponent(NAME)}&`);
});

test("a snapshot without sources has none", async () => {
    await open(`${pathToFileURL("bare/hostile/index.html")}#view=flat&search=main`);
    await see(".source", "This page holds no copy of");
    assert.equal(await page.locator("script[data-query*='view=source']").count(), 0);
});
