// The bar at the top: the views, and what applies to all of them.

const HELP = {
    "1 … 9": "Go to a view",
    "/": "Search",
    "↑ ↓": "Select a row, or a thread of the time line",
    "← →": "Close or open a row; move the time line's cursor, or with Shift pan",
    h: "Follow the hot path from the selected row",
    "z, Z": "Zoom into the selected row or interval, and out again",
    f: "Switch between table and flame graph",
    "+ −": "Zoom the time line",
    "[ ]": "Change the time line's call depth",
    m: "Show or hide the time line's messages",
    t: "Switch between light and dark",
};

function showHelp() {
    const keys = Object.entries(HELP).flatMap(([key, does]) => [
        el("dt", "", el("kbd", "", key)),
        el("dd", "", does),
    ]);
    const limits =
        "This page is a snapshot. It holds the heaviest rows of each view, some choices of ranks and " +
        "threads, and a time line of limited sharpness. “profile-hpc view” shows the rest, from the " +
        "archive or its directory.";
    showDialog("Keys", el("dl", "", ...keys), !IS_LIVE && el("p", "note", limits));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
    document.documentElement.dataset.theme =
        state.theme ?? (prefersDark.matches ? "dark" : "light");
    for (const canvas of document.querySelectorAll("canvas"))
        canvas.dispatchEvent(new Event("themechange"));
}

function switchTheme() {
    remember({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
    applyTheme();
}

/** @param {string} label @param {[string, string][]} options values and titles @param {string} value @param {(value: string) => unknown} onChoose */
function menu(label, options, value, onChoose) {
    const select = el(
        "select",
        { "aria-label": label },
        ...options.map(([each, title]) => el("option", { value: each }, title)),
    );
    select.value = value;
    select.onchange = () => onChoose(select.value);
    return select;
}

/** A snapshot offers the choices that it has answers for. */
function selectionMenu() {
    const queries = [...embedded.values()]
        .map(({ query }) => query)
        .filter((query) => query.view === "top-down");
    /** @type {[string, string][]} */
    const options = queries.map(({ ranks = "", threads = "" }) => [
        `${ranks}/${threads}`,
        ranks
            ? `Rank ${ranks}${threads && `, thread ${threads}`}`
            : threads
              ? "Main threads"
              : "All ranks and threads",
    ]);
    const chosen = `${state.ranks ?? ""}/${state.threads ?? ""}`;
    const choose = (/** @type {string} */ value) =>
        go({ ranks: value.split("/")[0], threads: value.split("/")[1] });
    return options.length > 1 && menu("Ranks and threads", options, chosen, choose);
}

/** @param {"ranks" | "threads"} name @param {string} label */
function selectionBox(name, label) {
    const box = el("input", {
        value: state[name] ?? "",
        placeholder: "all",
        title: "A list, such as 0-3,8",
        size: 6,
    });
    box.onchange = () => go({ [name]: box.value.trim() });
    return el("label", "", label, box);
}

/** @param {string} view */
function selectionControls(view) {
    const span = parseSpan(`${state.from},${state.to}`);
    /** @type {[string, string][]} */
    const metrics = about.metrics.map(({ name }) => [name, name]);
    return [
        span &&
            button(`${spanWords(span)} ×`, "Show the whole run", () => go({ from: "", to: "" })),
        metrics.length > 1 &&
            !span &&
            PAGES.get(view) === treePage &&
            menu("Event", metrics, state.metric ?? metrics[0][0], (metric) =>
                go({ metric, sort: "" }),
            ),
        ...(IS_LIVE
            ? [selectionBox("ranks", "Ranks"), selectionBox("threads", "Threads")]
            : [selectionMenu()]),
    ];
}

/** @param {string | undefined} view none in the catalogue */
function topBar(view) {
    const tabs = about.tabs.map((tab) => {
        const link = el(
            "a",
            { href: addressOf(tab.view), "aria-current": tab.view === view ? "page" : "false" },
            tab.title,
        );
        link.onpointerdown = link.onfocus = () => (link.href = addressOf(tab.view));
        return link;
    });
    const brand =
        MODE === "catalogue" ? el("a", { className: "brand", href: "#" }) : el("span", "brand");
    return [
        fill(brand, "profile-hpc"),
        el("span", "program", about.run.program),
        el("nav", "", ...tabs),
        el("span", "spring"),
        ...(view && view !== "summary" ? selectionControls(view) : []),
        !IS_LIVE && button("Snapshot", "What this page leaves out", showHelp),
        button("◐", "Light or dark (t)", switchTheme),
        button("?", "Keys", showHelp),
    ];
}
