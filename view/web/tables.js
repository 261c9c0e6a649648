// Pages and sections for any table, so that a new view needs no script of its own.

/** Where a row's "context" leads. @param {Row} row */
function placeAddress(row) {
    return row.context ? addressOf("top-down", { at: row.context }) : "";
}

/** @param {Row} row @param {Column} column */
function linkedCell(row, column) {
    if (column.name !== "label") return undefined;
    const href = placeAddress(row);
    const name = nameElement(labelOf(row));
    const cell = el("span", { className: "text label", title: row.function || row.name || "" });
    return fill(
        cell,
        href ? el("a", { href }, name) : name,
        row.kind === "inline" && el("span", "tag", "inlined"),
    );
}

/** @param {ShownColumn[]} columns @param {Row[]} rows */
function labelFirst(columns, rows) {
    const shown = shownColumns(columns, rows);
    const label = shown.findIndex((column) => column.name === "label");
    const leads = label >= 0 && shown[0].type !== "text";
    return leads ? [...shown.splice(label, 1), ...shown] : shown;
}

/** @param {Table} table */
function plainRows(table) {
    const columns = labelFirst(table.columns, table.rows);
    /** @param {Column} column */
    const className = (column) => (column.type === "text" ? "text" : "number");
    const titles = columns.map((column) => el("th", className(column), column.title));
    const rows = table.rows.map((row) => {
        const cells = columns.map((column) => linkedCell(row, column) ?? cellElement(row, column));
        return el(
            "tr",
            "",
            ...cells.map((cell, i) => el("td", columns[i].name === "label" ? "wide" : "", cell)),
        );
    });
    return el("table", "plain", el("tr", "", ...titles), ...rows);
}

/** @param {Table} table */
function recordList(table) {
    const [row] = table.rows;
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
        ...(contents.length ? contents : [usual(table)]),
        table.note && el("p", "note", table.note),
    );
}

/** @param {Table} table */
function isShown(table) {
    return table.style !== "drawing" && table.rows.length > 0;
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

/** Ranks or threads, each of which leads to its own tree. @param {string} view @returns {Promise<Page>} */
async function listingPage(view) {
    const { rows: table } = await ask({ view, ...selection(), limit: 20000 });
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
    const answer = await ask({ view, ...selection(), limit: 20000 });
    const tables = Object.entries(answer).filter(([, table]) => table.style !== "drawing");
    if (tables.length === 1 && tables[0][1].style === "rows")
        return tablePage(view, tables[0][1], {});
    return {
        element: el(
            "div",
            "sheet",
            el("div", "cards", ...tables.map((entry) => section(...entry))),
        ),
    };
}
