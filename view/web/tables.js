// Pages and sections for any table, so that a new view needs no script of its own.

/** Where a row's "context" leads. @param {Row} row */
function placeAddress(row) {
    return row.context ? addressOf("top-down", { at: row.context }) : "";
}

/** @param {Row} row @param {Column} column */
function linkedCell(row, column) {
    if (column.name === "file") return pathElement(row.file);
    if (column.name !== "label") return undefined;
    const href = placeAddress(row);
    const [own, ...callers] = row.call ? labelOf(row).split(", from ") : [labelOf(row)];
    const name = nameElement(own);
    const cell = el("span", { className: "text label", title: row.function || row.name || "" });
    return fill(
        cell,
        href ? el("a", { href }, name) : name,
        row.kind === "inline" && el("span", "tag", "inlined"),
        callers.length > 0 && el("span", "caller", `from ${callers.join(", from ")}`),
    );
}

/** @param {ShownColumn[]} columns @param {Row[]} rows */
function labelFirst(columns, rows) {
    const shown = shownColumns(columns, rows);
    const label = shown.findIndex((column) => column.name === "label");
    const leads = label >= 0 && shown[0].type !== "text";
    return leads ? [...shown.splice(label, 1), ...shown] : shown;
}

/** A table that sorts, and shows its first rows until it is asked for all. @param {Table} table */
function plainRows(table, shown = 12) {
    let order = "";
    const columns = labelFirst(table.columns, table.rows);
    const wide =
        columns.find(({ name }) => name === "label") ?? columns.find(({ name }) => name === "file");
    const element = el("table", wide ? "plain" : "plain narrow");
    /** @param {Row} row */
    const rowElement = (row) =>
        el(
            "tr",
            "",
            ...columns.map((column) =>
                el(
                    "td",
                    column === wide ? "wide" : "",
                    linkedCell(row, column) ?? cellElement(row, column),
                ),
            ),
        );
    const draw = () => {
        const titles = columns.map((column) =>
            columnTitle("th", column, order, (next) => ((order = next), draw())),
        );
        const rows = [...table.rows].sort(rowOrder(columns, order)).slice(0, shown);
        const more = button(
            `Show ${countOf(table.rows.length - shown, "more row")}`,
            "",
            () => ((shown = Infinity), draw()),
        );
        fill(
            element,
            el("tr", "", ...titles),
            ...rows.map(rowElement),
            shown < table.rows.length &&
                el("tr", "", el("td", { className: "note more", colSpan: columns.length }, more)),
        );
    };
    draw();
    return element;
}

/** A record's numbers, in large type. @param {Table} table @param {Column[]} columns */
function figureList(table, columns) {
    const figures = columns.map((column) =>
        el(
            "div",
            "",
            el("strong", "", inWords(table.rows[0][column.name], column.type)),
            column.title,
        ),
    );
    return el("div", "figures", ...figures);
}

/** @param {Table} table */
function recordList(table) {
    const [row] = table.rows;
    if (table.columns.every((column) => column.type !== "text"))
        return figureList(table, table.columns);
    const entries = shownColumns(table.columns, table.rows).flatMap((column) => [
        el("dt", "", column.title),
        el("dd", column.name === "command" ? "code" : "", inWords(row[column.name], column.type)),
    ]);
    return el("dl", "", ...entries);
}

/** @param {Table} table */
function sentenceList(table) {
    const items = table.rows.map((row) => {
        const parts = shownColumns(table.columns, [row]).map((column) =>
            el("p", "", withUnitsKept(row[column.name])),
        );
        const href = placeAddress(row);
        parts.at(-1)?.append(" ", href && el("a", { href }, "Show the place"));
        return el("li", row.severity === "note" ? "remark" : "problem", ...parts);
    });
    return el("ul", "sentences", ...items);
}

/** @param {string} name @param {Table} table @param {...Content} contents in place of the usual */
function section(name, table, ...contents) {
    const usual =
        table.style === "record"
            ? recordList
            : table.style === "sentences"
              ? sentenceList
              : plainRows;
    return el(
        "section",
        { className: "card", id: name },
        el(
            "header",
            "",
            el("h2", "", table.title),
            csvButton(name, table.columns, () => table.rows),
        ),
        ...(contents.length ? contents : [table.rows.length > 0 && usual(table)]),
        table.note && el("p", "note", table.note),
    );
}

/** @param {...Content} cards @returns {Page} */
function cardsPage(...cards) {
    return { element: el("div", "sheet", el("div", "cards", ...cards)) };
}

/** @param {Table} table */
function isShown(table) {
    return table.style !== "drawing" && Boolean(table.rows.length || table.note);
}

/** @param {(text: string) => unknown} onSearch */
function searchBox(onSearch) {
    const box = el("input", {
        type: "search",
        placeholder: "Search  /",
        value: state.search ?? "",
        "aria-label": "Search",
    });
    box.oninput = debounced(() => {
        remember({ search: box.value });
        onSearch(box.value);
    }, 120);
    return box;
}

/** @param {Row} row @param {Column[]} columns @param {string} text */
function rowHas(row, columns, text) {
    const cells = [labelOf(row), ...columns.map((column) => String(row[column.name] ?? ""))];
    return cells.some((cell) => cell.toLowerCase().includes(text.toLowerCase()));
}

/**
 * @param {string} name @param {Table} table
 * @param {Partial<GridOptions>} options @param {...Content} tools
 * @returns {Page}
 */
function tablePage(name, table, options, ...tools) {
    const columns = withDerived(table.columns);
    const shown = labelFirst(columns, table.rows);
    const searched = shown.filter((column) => ["text", "integer"].includes(column.type));
    const update = () => {
        const rows = table.rows.filter(
            (row) => !state.search || rowHas(row, searched, state.search),
        );
        grid.show(rows.sort(rowOrder(columns, grid.order)));
    };
    const grid = new Grid({
        columns: shown,
        examples: table.rows,
        cell: linkedCell,
        onSelect: () => {},
        onOpen: (row) => row.context && (location.hash = placeAddress(row)),
        ...options,
        order: state.sort ?? options.order,
        onOrder: (sort) => (remember({ sort }), update()),
    });
    const search = searchBox(update);
    const derive = button("Add column", "Derive a column by a formula", () =>
        editDerived(table.columns),
    );
    const toolbar = el(
        "div",
        "toolbar",
        search,
        ...tools,
        el("span", "note spring", table.note),
        derive,
    );
    toolbar.append(csvButton(name, columns, () => grid.rows));
    update();
    return {
        element: el("div", "pane", toolbar, grid.element),
        keys: { "/": () => search.focus() },
        shown: () => grid.element.focus(),
    };
}

/** @param {string} view */
function askForRows(view) {
    return ask({ view, ...selection(), limit: 20000 });
}

/** Ranks or threads, each of which leads to its own tree. @param {string} view @returns {Promise<Page>} */
async function listingPage(view) {
    const { rows: table } = await askForRows(view);
    // Of a thousand ranks, each has a share too small to draw.
    const longest = table.rows.reduce((most, row) => Math.max(most, row.total), 0);
    const columns = table.columns.map((column) => ({ ...column, longest }));
    /** @param {Row} row */
    const address = (row) => {
        const chosen = { ranks: row.rank, threads: row.thread ?? "" };
        return canAsk({ view: "top-down", ...chosen }) ? addressOf("top-down", chosen) : "";
    };
    return tablePage(
        view,
        { ...table, columns },
        {
            cell: (row, { name }) =>
                name === (view === "ranks" ? "rank" : "thread") && address(row)
                    ? el(
                          "span",
                          "number",
                          el(
                              "a",
                              { href: address(row), title: "Show its call paths" },
                              String(row[name]),
                          ),
                      )
                    : undefined,
            onOpen: (row) => address(row) && (location.hash = address(row)),
        },
    );
}

/** @param {string} view @returns {Promise<Page>} */
async function anyViewPage(view) {
    return answerPage(view, await askForRows(view));
}

/** @param {string} view @param {Answer} answer @returns {Page} */
function answerPage(view, answer) {
    const tables = Object.entries(answer).filter(([, table]) => table.style !== "drawing");
    if (tables.length === 1 && tables[0][1].style === "rows")
        return tablePage(view, tables[0][1], {});
    /** @param {[string, Table]} entry */
    const isRecord = ([, table]) => Number(table.style === "record");
    return cardsPage(
        ...tables.sort((a, b) => isRecord(b) - isRecord(a)).map((entry) => section(...entry)),
    );
}
