// measure.mjs RESULT: times the report, the snapshot's page and the server on a finished result.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { launchBrowser, serve } from "../../tests/browser/browser.mjs";

const RUNS = 5;
const result = resolve(process.argv[2]);

/** In milliseconds. @param {() => unknown} action */
async function timed(action) {
    const start = performance.now();
    await action();
    return performance.now() - start;
}

/** @param {() => unknown} action */
async function medianTime(action) {
    const times = [];
    while (times.length < RUNS) times.push(await timed(action));
    return times.sort((a, b) => a - b)[RUNS >> 1];
}

/** @param {string} what @param {...(string | number)} figures */
function print(what, ...figures) {
    const cells = figures.map((figure) =>
        typeof figure === "number" ? figure.toFixed(0) : figure,
    );
    console.log(what.padEnd(52) + cells.map((cell) => cell.padStart(11)).join(""));
}

/** @param {string} view @param {...string} options @returns {Record<string, any>[]} */
function reportRows(view, ...options) {
    const words = ["report", result, "--view", view, "--format=json", ...options];
    return JSON.parse(execFileSync("profile-hpc", words, { encoding: "utf8", maxBuffer: 1e9 }))
        .rows;
}

/** What a user asks, with the target for each. @returns {[string, string, number][]} */
function requests() {
    const rows = reportRows("top-down", "--limit=3000").filter((row) => row.kind === "function");
    const byCost = rows.sort((a, b) => b.inclusive - a.inclusive);
    const [hot, cold] = [byCost[Math.min(10, rows.length - 1)], byCost[rows.length - 1]];
    const functions = reportRows("flat", "--limit=1");
    const [{ wall }] = reportRows("ranks", "--limit=1");
    const window = `view=timeline&width=1920&limit=540&from=${0.4 * wall}&to=${0.5 * wall}`;
    return [
        ["summary", "view=summary", 500],
        ["top-down", "view=top-down", 100],
        ["expand a row", `view=top-down&under=${hot.id}&limit=1000`, 100],
        ["search top-down", "view=top-down&search=apply_1", 100],
        ["flat", "view=flat", 100],
        ["bottom-up", "view=bottom-up", 100],
        [
            "expand the hottest function's callers",
            `view=bottom-up&under=${functions[0].id}&limit=1000`,
            100,
        ],
        ["source", `view=source&file=${encodeURIComponent(functions[0].file)}`, 100],
        ["top-down of one rank", "view=top-down&ranks=3", 100],
        ["a hot context across all ranks", `view=spread&over=ranks&at=${hot.id}`, 100],
        ["a light context across all threads", `view=spread&over=threads&at=${cold.id}`, 1000],
        ["a time line window, 1920 x 540", window, 1000],
    ];
}

/** @param {string} address @param {string} query */
async function get(address, query) {
    const response = await fetch(`${address}answer?${query}`);
    const text = await response.text();
    if (!response.ok) throw new Error(text);
}

/** For each request, in a server of its own under strace. @param {string[]} queries */
async function filesOpened(queries) {
    const folder = mkdtempSync(join(tmpdir(), "viewer-"));
    const log = join(folder, "log");
    const server = await serve(result, [
        "strace",
        "-Df",
        "--seccomp-bpf",
        "-e",
        "openat",
        "-o",
        log,
    ]);
    const count = () => readFileSync(log, "utf8").split("openat(").length;
    const counts = [];
    for (const query of queries) {
        const before = count();
        await get(server.address, query);
        counts.push(count() - before);
    }
    server.stop();
    rmSync(folder, { recursive: true });
    return counts;
}

async function measureServer() {
    const asked = requests();
    const files = await filesOpened(asked.map(([, query]) => query));
    const server = await serve(result);
    print("view, ms", "first", "median", "target", "files");
    for (const [i, [what, query, target]] of asked.entries()) {
        const ask = () => get(server.address, query);
        print(`  ${what}`, await timed(ask), await medianTime(ask), target, files[i]);
    }
    server.stop();
}

async function measurePage() {
    const file = join(result, "index.html");
    const browser = await launchBrowser();
    const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
    print(
        `the snapshot's page, ${(statSync(file).size / 1e6).toFixed(1)} MB; ms`,
        "",
        "median",
        "target",
    );
    for (const view of ["summary", "top-down", "timeline"]) {
        const time = await medianTime(async () => {
            await page.goto("about:blank");
            await page.goto(`${pathToFileURL(file)}#view=${view}`);
            await page.waitForSelector("main[data-shown]");
        });
        print(`  from nothing to ${view}`, "", time, 1000);
    }
    await page.goto(`${pathToFileURL(file)}#view=flat`);
    await page.waitForSelector("main[data-shown=flat]");
    const sort = () =>
        page.evaluate(() =>
            document
                .querySelector("main")
                ?.querySelector(".head .number button")
                ?.dispatchEvent(new Event("click")),
        );
    print("  sort the flat view", "", await medianTime(sort), 100);
    await browser.close();
}

print("", "", "median", "target");
print(
    "report, ms",
    "",
    await medianTime(() => execFileSync("profile-hpc", ["report", result])),
    500,
);
await measureServer();
await measurePage();
