// The same use of the snapshot and of the server, on the invented run in ./result.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { serve } from "./browser.mjs";
import { SELECTED, open, page, report, savedRows, see } from "./page.mjs";

const ARCHIVE = "result.zip";
const server = await serve(ARCHIVE);
after(server.stop);
const snapshot = pathToFileURL("unpacked/result/index.html").href;
const flat = report(ARCHIVE, "--view=flat").rows;

/** @param {number} from @param {number} to as shares of the width */
async function dragOverLanes(from, to) {
    const box = await page.getByLabel("Threads against time").boundingBox();
    assert.ok(box);
    await page.mouse.move(box.x + from * box.width, box.y + 60);
    await page.mouse.down();
    await page.mouse.move(box.x + to * box.width, box.y + 60);
    await page.mouse.up();
}

for (const [where, address] of Object.entries({ snapshot, server: server.address }))
    describe(where, () => {
        test("the summary is the report's, and a finding leads to its place", async () => {
            const { job, findings } = report(ARCHIVE);
            await open(address);
            await see(".title", job.headline);
            await see("#findings", findings[0].text);
            await page.getByText("Show the place").first().click();
            await see(SELECTED, /loop at \S+:\d+/.exec(findings[0].text)?.[0] ?? "no loop");
            await see(".spread .caption", /most .* \(rank (3|11)\)/);
            await page.locator(".source [aria-selected=true] .code").waitFor();
        });

        test("ranks are drawn against the busiest, and lead to their trees", async () => {
            await open(`${address}#view=ranks`);
            await page
                .locator('.share[style*="--share:100.0%"], .share[style*="--share: 100.0%"]')
                .first()
                .waitFor();
            await page.getByRole("link", { name: "3", exact: true }).click();
            await page.waitForSelector("main[data-shown=top-down]");
            assert.match(page.url(), /ranks=3\b/);
        });

        test("a narrow window hides no tab and no button", async () => {
            const wide = page.viewportSize();
            await page.setViewportSize({ width: 480, height: 800 });
            await open(`${address}#view=top-down`);
            const edges = await page
                .locator("nav a, .bar button, .toolbar button")
                .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().right));
            if (wide) await page.setViewportSize(wide);
            assert.ok(edges.length > 10 && Math.max(...edges) <= 480, String(edges));
        });

        test("the keyboard reaches every view", async () => {
            await open(address);
            const views = [
                "top-down",
                "bottom-up",
                "flat",
                "timeline",
                "loops",
                "mpi",
                "ranks",
                "threads",
            ];
            for (const [i, view] of views.entries()) {
                await page.keyboard.press(String(i + 2));
                await page.waitForSelector(`main[data-shown=${view}] :is(.row, canvas)`);
            }
            await page.keyboard.press("t");
            assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
        });

        test("the saved table has the report's numbers, for one rank too", async () => {
            for (const ranks of ["", "3"]) {
                const expected = report(ARCHIVE, "--view=flat", `--ranks=${ranks}`).rows.slice(
                    0,
                    20,
                );
                await open(`${address}#view=flat&ranks=${ranks}`);
                const rows = await savedRows();
                for (const { id, inclusive } of expected)
                    assert.equal(Number(rows.find((row) => row.id === id)?.inclusive), inclusive);
            }
        });

        test("a hot path, zoomed into, comes back from a bookmark", async () => {
            await open(`${address}#view=bottom-up`);
            await see(SELECTED, flat[0].name);
            await page.keyboard.press("h");
            await page.waitForURL(/at=\d+\.\d+\.\d+/);
            await page.keyboard.press("ArrowUp");
            await page.keyboard.press("z");
            await page.waitForURL(/zoom=/);
            const row = await page.locator(SELECTED).innerText();
            await open(page.url());
            assert.equal(await page.locator("[role=treegrid] .row").first().innerText(), row);
        });

        test("search opens the way to a function, and the flame graph can be clicked", async () => {
            await open(`${address}#view=top-down`);
            await page.keyboard.press("/");
            await page.keyboard.insertText("mpi_allred");
            await see(`${SELECTED} .match`, "MPI_Allreduce");
            await page.keyboard.press("Enter");
            await page.keyboard.press("f");
            await page.getByLabel("Flame graph").click({ position: { x: 5, y: 5 } });
            await see(".full-name", /^main thread$/);
        });

        test("a derived column is computed and sorts", async () => {
            await open(`${address}#view=flat`);
            await page.getByText("Add column").click();
            await page.getByPlaceholder("Name").fill("in callees");
            await page.getByPlaceholder("Formula").fill("inclusive - excl");
            await page.keyboard.press("Enter");
            await see(".complaint", "found “excl”");
            await page
                .getByPlaceholder("Formula")
                .fill("-2^2 * (exclusive - inclusive) / max(4, 1)");
            await page.keyboard.press("Enter");
            await page.getByTitle("Sort by in callees").click();
            const most = Math.max(
                ...flat.map((/** @type {any} */ row) => row.inclusive - row.exclusive),
            );
            assert.ok(Math.abs(Number((await savedRows())[0]["in callees"]) - most) < 1e-6);
        });

        test("a cost is spread over threads, sorted and as a histogram", async () => {
            await open(`${address}#view=flat&over=threads`);
            await see(".spread .caption", /thread \d+\.\d/);
            await page.getByText("Sorted").click();
            await page.locator(".spread [aria-busy=false]").waitFor();
            await page.getByLabel("The cost on each thread").hover({ position: { x: 57, y: 100 } });
            const [, most] =
                /most .* \((.*)\)/.exec(await page.locator(".spread .caption").innerText()) ?? [];
            await see(".tooltip", most);
            await page.getByText("Histogram").click();
            await page.getByLabel("How many threads have each cost").waitFor();
        });

        test("the timeline has a stack, a depth, and the profile of an interval", async () => {
            await open(`${address}#view=timeline`);
            await see("#stack li", "main thread");
            await see("#profile li", flat[0].name);
            await page.keyboard.press("ArrowDown");
            await see(".timeline h2", "rank 0, thread 1");
            await page.getByLabel("Call depth", { exact: true }).fill("0");
            await see("#profile li", /^thread7[45]\.\d%/);
            await dragOverLanes(0.5, 0.6);
            await see("#profile h2", /1\.\d+ s to 1\.\d+ s/);
            await page.getByText("Zoom in").click();
            await page.waitForURL(/span=1\./);
        });
    });

test("the server fetches what a tree lacks, and the snapshot says that it left it out", async () => {
    const deep = report(ARCHIVE, "--view=top-down", "--sort=inclusive")
        .rows.filter((/** @type {any} */ row) => row.kind === "function")
        .at(-1);
    await open(`${server.address}#view=top-down&at=${deep.id}`);
    await see(".full-name", deep.name);
    await open(`${server.address}#view=bottom-up&at=${flat[0].id}`);
    await page.keyboard.press("End");
    await page.keyboard.press("ArrowRight");
    await page.locator("[aria-selected=true] [aria-expanded=true]").waitFor();
    await open(`${snapshot}#view=top-down&at=99999999`);
    await see("[role=status]", "not among these rows");
    await open(`${snapshot}#view=flat&ranks=1-2`);
    await see("main", "This page had no room for that");
});

test("rows that are passed over while the server is busy are not asked about", async () => {
    await open(`${server.address}#view=flat`);
    await see(".spread .caption", "most");
    let asked = 0;
    let release = () => {};
    const released = new Promise((resolve) => (release = () => resolve(0)));
    await page.route(/view=spread/, (route) => (asked++, released.then(() => route.continue())));
    for (let row = 0; row < 5; row++) await page.keyboard.press("ArrowDown");
    release();
    await page.locator(".spread [aria-busy=false]").waitFor();
    await page.unroute(/view=spread/);
    assert.equal(asked, 2);
});

test("the server takes any ranks and an interval, and names a mistake", async () => {
    await open(`${server.address}#view=timeline&interval=1,2`);
    await page.getByText("As a tree").click();
    await page.waitForSelector("main[data-shown=top-down]");
    await page.getByLabel("Ranks").fill("1-2");
    await page.keyboard.press("Enter");
    await see("[role=treegrid] .row", /^thread6\.00 s/);
    await page.waitForSelector("main[data-shown=top-down]");
    await page.getByLabel("Ranks").fill("one");
    await page.keyboard.press("Enter");
    await see("main", "'one' is no list of ranks");
});
