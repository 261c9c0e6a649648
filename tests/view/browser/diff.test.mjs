// The page of `diff`, in ./diff.html, against the same comparison in ./diff.json.
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { SELECTED, open, page, see } from "./page.mjs";

const { job, findings } = JSON.parse(readFileSync("diff.json", "utf8"));

test("the first finding leads to its place in the tree", async () => {
    await open(pathToFileURL("diff.html").href);
    await see(".title", job.headline);
    await page.getByRole("link", { name: "Show the place" }).first().click();
    await see(SELECTED, findings[0].name.split("::").at(-1));
    await see(".head", "Own loss");
});
