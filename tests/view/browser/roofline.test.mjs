// The roofline chart of ./result, offline and from the server.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { serve } from "./browser.mjs";
import { SELECTED, open, page, report, savedRows, see } from "./page.mjs";

const server = await serve("result.zip");
after(server.stop);
const { rows } = report("result", "--view=roofline");
const triad = rows.find((/** @type {any} */ row) => row.function === "triad");

/** A place on the screen where the tooltip names a loop. @param {string} loop */
function placeOf(loop) {
    return page.locator("canvas").evaluate((canvas, name) => {
        const { left, top, right, bottom } = canvas.getBoundingClientRect();
        for (let clientX = Math.ceil(left); clientX < right; clientX += 8)
            for (let clientY = Math.floor(bottom); clientY > top; clientY -= 8) {
                canvas.dispatchEvent(new MouseEvent("mousemove", { clientX, clientY }));
                if (document.querySelector(".tooltip b")?.textContent === name)
                    return { x: clientX, y: clientY };
            }
        throw new Error(`${name} has no point`);
    }, loop);
}

const addresses = { page: pathToFileURL("result/index.html").href, server: server.address };
for (const [name, address] of Object.entries(addresses))
    test(`${name}: a loop's point tells its roof, and leads to its source`, async () => {
        await open(address);
        await page.getByText("Roofline", { exact: true }).click();
        await see(".label", "in triad");
        const saved = (await savedRows()).find((row) => row.loop === triad.loop);
        assert.equal(Number(saved?.flop), triad.flop);

        await page.evaluate(() => {
            const { fillText } = CanvasRenderingContext2D.prototype;
            CanvasRenderingContext2D.prototype.fillText = function (
                /** @type {string} */ text,
                /** @type {number} */ x,
                /** @type {number} */ y,
            ) {
                this.canvas.dataset.texts += `${text}\n`;
                fillText.call(this, text, x, y);
            };
        });
        const { x, y } = await placeOf(triad.loop);
        await page.waitForSelector('canvas[data-texts*="kernels.c:"]');
        await page.mouse.move(x, y);
        await see(".tooltip", /in triad.*GFLOP\/s at 0\.08.*times as fast at the scalar peak/);
        await page.mouse.click(x, y);
        await see(SELECTED, "loop at kernels.c");
        await see(".source [aria-selected=true] .code", "for (int i = 0; i < count; i++)");
    });
