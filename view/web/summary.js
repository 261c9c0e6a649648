// The summary. Tables that it does not know are shown as they come.

/** @param {string} name */
function activityColor(name) {
    return (ACTIVITIES.find((activity) => activity.name === name) ?? ACTIVITIES[0]).color;
}

/** @param {Table} time */
function timeSection(time) {
    const parts = time.rows.map(({ activity, seconds }) =>
        el("span", {
            title: activity,
            style: `flex:${seconds / time.columns[1].whole};background:${activityColor(activity)}`,
        }),
    );
    const legend = time.rows.map((row) =>
        el(
            "tr",
            "",
            el(
                "td",
                "wide",
                el(
                    "span",
                    "text",
                    swatch(activityColor(row.activity)),
                    row.activity,
                    el("span", "note", row.label),
                ),
            ),
            el("td", "", cellElement(row, time.columns[1])),
        ),
    );
    return section("time", time, el("div", "stack", ...parts), el("table", "plain", ...legend));
}

/** @param {Table} balance @param {Table} bars */
function balanceSection(balance, bars) {
    const figures = figureList(
        balance,
        balance.columns.filter((column) => column.type === "fraction"),
    );
    const chart = new BarChart({
        description: "Each rank's time outside and inside MPI",
        layers: [
            { color: activityColor("computation"), values: bars.rows.map((row) => row.useful) },
            { color: activityColor("MPI"), values: bars.rows.map((row) => row.mpi) },
        ],
        type: "seconds",
        axis: "rank",
        name: (i) => String(bars.rows[i].rank),
        tell: (i) => {
            const { rank, useful, mpi } = bars.rows[i];
            return [
                el("b", "", `Rank ${rank}`),
                `${duration(useful)} of work, ${duration(mpi)} in MPI`,
            ];
        },
        onPick: (i) => {
            const ranks = bars.rows[i].rank;
            if (canAsk({ view: "top-down", ranks }))
                location.hash = addressOf("top-down", { ranks, threads: "" });
        },
    });
    const legend = [
        swatch(activityColor("computation")),
        "work",
        swatch(activityColor("MPI")),
        "in MPI",
    ];
    const caption = el(
        "p",
        "note legend",
        "Each main thread's",
        ...legend,
        bars.note && `. ${bars.note}`,
    );
    return section("balance", balance, figures, chart.element, caption);
}

/** @returns {Promise<Page>} */
async function summaryPage() {
    const { job, time, balance, bars, ...others } = await ask({ view: "summary" });
    const sections = Object.entries(others).filter(([, table]) => isShown(table));
    /** @param {boolean} wanted */
    const sentences = (wanted) =>
        sections
            .filter(([, table]) => (table.style === "sentences") === wanted)
            .map((entry) => section(...entry));
    return cardsPage(
        el("div", "title", el("h1", "", job.rows[0].program), el("p", "", job.rows[0].headline)),
        el("div", "column", ...sentences(true), section("job", { ...job, title: "The job" })),
        el(
            "div",
            "column",
            time && isShown(time) && timeSection(time),
            balance && balanceSection(balance, bars),
        ),
        ...sentences(false),
    );
}
