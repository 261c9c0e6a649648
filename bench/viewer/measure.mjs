// Times `report`, `diff`, every kind of request to the server, and the snapshot's page.
// measure.mjs [--runs N] [--only PATTERN] RESULT, where PATTERN chooses lines such as "server: mpi".
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { launchBrowser, serve } from "../../tests/view/browser/browser.mjs";

const { values: options, positionals } = parseArgs({
    options: { runs: { type: "string", default: "5" }, only: { type: "string", default: "" } },
    allowPositionals: true,
});
const result = resolve(positionals[0]);
const wanted = new RegExp(options.only);

/** In milliseconds. @param {() => unknown} action */
async function timed(action) {
    const start = performance.now();
    await action();
    return performance.now() - start;
}

/** Of each figure that `measure` gives. @param {() => number[] | Promise<number[]>} measure */
async function medians(measure) {
    /** @type {number[][]} */
    const runs = [];
    while (runs.length < Number(options.runs)) runs.push(await measure());
    return runs[0].map((_, i) => runs.map((run) => run[i]).sort((a, b) => a - b)[runs.length >> 1]);
}

/** @param {string} what @param {...(string | number)} figures */
function print(what, ...figures) {
    const cells = figures.map((figure) =>
        typeof figure === "number" ? figure.toFixed(0) : figure,
    );
    console.log(what.padEnd(60) + cells.map((cell) => cell.padStart(10)).join(""));
}

/** @param {...string} words @returns {Record<string, any>} */
function report(...words) {
    const all = ["report", result, "--format=json", ...words];
    return JSON.parse(execFileSync("profile-hpc", all, { encoding: "utf8", maxBuffer: 1e9 }));
}

/** What there is to ask about in this result. */
function survey() {
    /** @type {Record<string, any>[]} */
    const rows = report("--view=top-down", "--limit=3000").rows;
    const calls = rows
        .filter((row) => row.kind === "function")
        .sort((a, b) => b.inclusive - a.inclusive);
    const { ranks, seconds } = report().job;
    /** @type {string[]} */
    const tabs = report("--view=about").tabs.map((/** @type {any} */ tab) => tab.view);
    /** @type {Record<string, any>[]} */
    const functions = report("--view=flat", "--limit=20").rows;
    return {
        tabs,
        hot: calls[Math.min(10, calls.length - 1)],
        light: calls[calls.length - 1],
        hottest: functions[0],
        file: functions.find((row) => row.file)?.file,
        half: `0-${(ranks - 1) >> 1}`,
        from: 0.4 * seconds,
        to: 0.5 * seconds,
    };
}
const { tabs, hot, light, hottest, file, half, from, to } = survey();

/** Milliseconds of wall time and of CPU time, and MiB. @param {string[]} words */
async function runCommand(words) {
    let complaints = "";
    const wall = await timed(() => {
        const run = spawnSync("time", ["-f", "%U %S %M", "profile-hpc", ...words], {
            stdio: ["ignore", "ignore", "pipe"],
            encoding: "utf8",
        });
        complaints = run.stderr;
        if (run.status !== 0) throw run.error ?? new Error(complaints);
    });
    const [user, system, kilobytes] = complaints.trim().split(/\s/).slice(-3).map(Number);
    return [wall, 1000 * (user + system), kilobytes / 1024];
}

async function measureCommands() {
    const views = [...tabs.filter((view) => view !== "timeline"), ...(file ? ["source"] : [])];
    const commands = [
        ...views.flatMap((view) =>
            ["text", "csv", "json"].map((format) => `report --view=${view} --format=${format}`),
        ),
        "report --view=top-down --ranks=0",
        `report --view=top-down --ranks=${half}`,
        `report --view=top-down --from=${from.toFixed(3)} --to=${to.toFixed(3)}`,
        "report --view=top-down --search=e",
        "report --view=flat --depth=3 --format=csv",
        ...["text", "csv", "json", "html"].map((format) => `diff --format=${format}`),
    ].filter((command) => wanted.test(command));
    if (commands.length) print("", "ms", "CPU ms", "MiB");
    for (const command of commands) {
        const words = [...command.split(" "), result];
        if (words[0] === "diff") words.push(result);
        if (words.includes("--view=source")) words.push(`--file=${file}`);
        print(command, ...(await medians(() => runCommand(words))));
    }
}

/** Each kind that the page makes, with the parameters that it gives. @returns {string[][]} */
function requests() {
    const lanes = "view=timeline&width=1920&limit=540";
    const spread = `view=spread&metric=${report().events[0].name}`;
    /** @param {string} view */
    const page = (view) =>
        view === "timeline"
            ? lanes
            : `view=${view}${/down|up|flat/.test(view) ? "" : "&limit=20000"}`;
    const choosing = tabs.filter((view) => view !== "summary");
    return [
        ["about", "view=about"],
        ...tabs.map((view) => [view, page(view)]),
        ["expand a row of top-down", `view=top-down&under=${hot.id}&limit=1000`],
        ["expand a row of bottom-up", `view=bottom-up&under=${hottest.id}&limit=1000`],
        ["expand a row of flat", `view=flat&under=${hottest.id}&limit=1000`],
        ["reveal a light context", `view=top-down&reveal=${light.id}`],
        ...["top-down", "bottom-up", "flat"].map((view) => [
            `search ${view}`,
            `view=${view}&search=apply_1`,
        ]),
        ...(file ? [["source", `view=source&file=${encodeURIComponent(file)}`]] : []),
        ["a hot context across all ranks", `${spread}&over=ranks&at=${hot.id}`],
        ["a light context across all ranks", `${spread}&over=ranks&at=${light.id}`],
        ["a light context across all threads", `${spread}&over=threads&at=${light.id}`],
        ["a function across all ranks", `${spread}&over=ranks&tree=flat&at=${hottest.id}`],
        ["a time line window, 1920 x 540", `${lanes}&from=${from}&to=${to}`],
        ["top-down of an interval", `view=top-down&from=${from}&to=${to}`],
        ["top-down of the main threads", "view=top-down&threads=0"],
        ...choosing.map((view) => [`${view} of one rank`, `${page(view)}&ranks=0`]),
        ...choosing.map((view) => [`${view} of half the ranks`, `${page(view)}&ranks=${half}`]),
    ]
        .map(([what, query]) => [`server: ${what}`, query])
        .filter(([what]) => wanted.test(what));
}

/** @param {string} address @param {string} query */
async function get(address, query) {
    const response = await fetch(`${address}answer?${query}`);
    const text = await response.text();
    if (!response.ok) throw new Error(`${query}: ${text}`);
}

/** For each request, in a server of its own under strace. @param {string[]} queries */
async function filesOpened(queries) {
    const folder = mkdtempSync(join(tmpdir(), "viewer-"));
    const log = join(folder, "log");
    const server = await serve(result, [
        ..."strace -Df --seccomp-bpf -e openat -o".split(" "),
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
    if (!asked.length) return;
    const files = await filesOpened(asked.map(([, query]) => query));
    const server = await serve(result);
    print("", "first, ms", "again", "files");
    for (const [i, [what, query]] of asked.entries()) {
        const ask = () => timed(() => get(server.address, query));
        print(what, await ask(), ...(await medians(async () => [await ask()])), files[i]);
    }
    server.stop();
}

async function measurePage() {
    const address = pathToFileURL(join(result, "index.html"));
    const steps = [
        ...tabs.map((view) => [`from nothing to ${view}`, view]),
        ["sort the flat view", "flat", ".head .number button"],
        ["switch to the flame graph", "top-down", "[value=flame]"],
        ["zoom into the time line", "timeline", "[title^='Into the']"],
    ].filter(([what]) => wanted.test(`page: ${what}`));
    if (!steps.length) return;
    const browser = await launchBrowser();
    const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
    print(`the page has ${(statSync(address).size / 1e6).toFixed(1)} MB`, "ms");
    for (const [what, view, button] of steps) {
        const open = async () => {
            await page.goto(`${address}#view=${view}`);
            await page.waitForSelector("main[data-shown]");
        };
        const click = () => page.locator(button).first().dispatchEvent("click");
        const figures = await medians(async () => {
            await page.goto("about:blank");
            if (button) await open();
            return [await timed(button ? click : open)];
        });
        print(`page: ${what}`, ...figures);
    }
    await browser.close();
}

await measureCommands();
await measureServer();
await measurePage();
