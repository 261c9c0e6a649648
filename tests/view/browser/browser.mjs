// A browser and a server, for the tests and the benchmark.
import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export function launchBrowser() {
    const found = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" });
    return chromium.launch({
        executablePath: found.trim(),
        args: ["--disable-background-networking", "--disable-gpu"],
    });
}

/**
 * Starts `profile-hpc view` on a free port.
 * @param {string} path
 * @param {string[]} wrapper the words of a command to run it under
 */
export async function serve(path, wrapper = []) {
    const [command, ...words] = [
        ...wrapper,
        "profile-hpc",
        "view",
        "--port=0",
        "--no-browser",
        path,
    ];
    const server = spawn(command, words, { stdio: ["ignore", "pipe", "inherit"] });
    for await (const line of createInterface(server.stdout))
        if (line.includes("http://")) return { address: line.trim(), stop: () => server.kill() };
    throw new Error(`profile-hpc view ${path} printed no address`);
}
