// The pages of what was counted, in the real runs ./messages, ./stalled, ./files and ./heap.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { serve } from "./browser.mjs";
import { SELECTED, open, page, report, savedRows, see } from "./page.mjs";

const server = await serve(".");
after(server.stop);

/** @type {Record<string, (result: string) => string>} each ends where a parameter can follow */
const addresses = {
    snapshot: (result) => `${pathToFileURL(`${result}/index.html`)}#`,
    server: (result) => `${server.address}#result=${result}&`,
};

for (const [where, address] of Object.entries(addresses))
    describe(where, () => {
        test("MPI has its call sites, and a picture of who sends to whom", async () => {
            const { rows, peers } = report("messages", "--view=mpi");
            await open(`${address("messages")}view=mpi`);
            assert.deepEqual(
                (await savedRows()).map((row) => `${row.call} ${row.calls} ${row.bytes_sent}`),
                rows.map((/** @type {any} */ row) => `${row.call} ${row.calls} ${row.bytes_sent}`),
            );
            await page.locator("#rows").getByTitle("Sort by Sent").click();
            await see("#rows tr:nth-child(2)", /MPI_Send.*117 KiB.*ring at messages.c/);

            const { messages } = peers.find(
                (/** @type {any} */ pair) => pair.from === 1 && pair.to === 2,
            );
            await page
                .getByLabel("Bytes sent from each rank")
                .hover({ position: { x: 340, y: 200 } });
            await see(".tooltip", new RegExp(`From rank 1 to rank 2.* in ${messages} messages`));
        });

        test("the hot path ends at a call of MPI", async () => {
            await open(`${address("stalled")}view=top-down`);
            await see(SELECTED, "MPI_Iprobe");
        });

        test("the columns of counts leave a deep row its name", async () => {
            await open(`${address("messages")}view=top-down&search=o`);
            await page.setViewportSize({ width: 1100, height: 900 });
            // Found and measured in one turn, since the resize replaces the rows.
            const room = await page.evaluate(() =>
                [...document.querySelectorAll("[role=treegrid] .row > :first-child")].map(
                    (cell) => cell.clientWidth - parseFloat(getComputedStyle(cell).paddingLeft),
                ),
            );
            await page.setViewportSize({ width: 1400, height: 900 });
            assert.ok(room.length > 5 && Math.min(...room) > 150, `${room}`);
        });

        test("the timeline draws the messages", async () => {
            await open(`${address("messages")}view=timeline`);
            const picture = () =>
                page
                    .getByLabel("Threads against time")
                    .evaluate((canvas) => /** @type {HTMLCanvasElement} */ (canvas).toDataURL());
            const withArrows = await picture();
            await page.getByRole("button", { name: "Messages" }).click();
            assert.notEqual(await picture(), withArrows);
        });

        test("I/O is listed by file, and a call leads to its place", async () => {
            await open(`${address("files")}view=io`);
            await see("#files tr", /posix\.dat.*29\.3 KiB48\.8 KiB/);
            await page.locator("#paths").getByTitle("Sort by Written").click();
            await page.locator("#paths a").first().click();
            await see(SELECTED, "write");
            await see(".source [aria-selected=true]", "write(");
        });

        test("memory has its totals and its leaks, whose tree has their spread", async () => {
            await open(`${address("heap")}view=memory`);
            await see(".card:first-child .figures", /MiBNever freed/);
            await see(
                "#rows tr:nth-child(2)",
                /malloc.*1\.91 MiB200.*allocate at heap.cc.*from leaks/,
            );
            await see("#peak tr:nth-child(2)", /8\.00 MiB.*holds_the_peak/);
            assert.equal(await page.locator("#rows .wide").count(), 12);
            await page.locator("#rows .more button").click();
            assert.equal(
                await page.locator("#rows .wide").count(),
                report("heap", "--view=memory").rows.length,
            );

            await open(`${address("heap")}view=top-down&metric=LEAKED&over=threads`);
            await see(".head > :nth-child(2)", "LEAKED incl.");
            await see(".spread .caption", "most 1.91 MiB");
        });
    });
