// Shows the page that the address names.

/** Any other view gets anyViewPage. @type {Map<string, (view: string) => Promise<Page>>} */
const PAGES = new Map(
    Object.entries({
        summary: summaryPage,
        "top-down": treePage,
        "bottom-up": treePage,
        flat: treePage,
        timeline: timelinePage,
        roofline: rooflinePage,
        mpi: mpiPage,
        ranks: listingPage,
        threads: listingPage,
    }),
);

const bar = el("header", "bar");
const stage = el("main");

/** @type {Page | undefined} */
let currentPage;
/** @type {string | undefined} the result that `about` describes */
let describedResult;
let pagesAskedFor = 0;

async function describeResult() {
    const result = state.result ?? "";
    if (describedResult === result) return;
    about = { run: {}, metrics: [], tabs: [] };
    describedResult = undefined;
    if (MODE === "catalogue" && !result) return;
    const { run, metrics, tabs } = await ask({ view: "about" });
    about = { run: run.rows[0], metrics: metrics.rows, tabs: tabs.rows };
    describedResult = result;
}

/** @param {string | undefined} view @returns {Promise<Page>} */
async function makePage(view) {
    try {
        await describeResult();
        return await (view ? (PAGES.get(view) ?? anyViewPage)(view) : cataloguePage());
    } catch (error) {
        return { element: problem(error) };
    }
}

async function showPage() {
    const mine = ++pagesAskedFor;
    readAddress();
    applyTheme();
    delete stage.dataset.shown;
    const view = MODE === "catalogue" && !state.result ? undefined : (state.view ?? "summary");
    const page = await makePage(view);
    if (mine !== pagesAskedFor) return;
    currentPage = page;
    tooltip.hidden = true;
    document.title = [about.run.program, view, "profile-hpc"].filter(Boolean).join(" · ");
    fill(bar, ...topBar(view));
    fill(stage, page.element);
    await page.shown?.();
    stage.dataset.shown = view ?? "catalogue";
}

/** @param {KeyboardEvent} event */
function onKey(event) {
    const { target, key } = event;
    const isTyping = target instanceof Element && target.closest("input, select, dialog");
    if (isTyping || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey)
        return;
    /** @type {Keys} */
    const keys = { "?": showHelp, t: switchTheme, ...currentPage?.keys };
    about.tabs
        .slice(0, 9)
        .forEach((tab, i) => (keys[i + 1] = () => (location.hash = addressOf(tab.view))));
    if (!Object.hasOwn(keys, key)) return;
    event.preventDefault();
    keys[key](event);
}

addEventListener("DOMContentLoaded", () => {
    findEmbeddedAnswers();
    document.body.append(bar, stage, tooltip);
    addEventListener("hashchange", showPage);
    addEventListener("keydown", onKey);
    addEventListener("unhandledrejection", (event) => {
        if (!document.querySelector("dialog"))
            showDialog("That did not work", problem(event.reason));
    });
    prefersDark.onchange = applyTheme;
    showPage();
});
