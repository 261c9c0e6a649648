// A table of any length, of which only the visible rows exist as elements.

const ROW_HEIGHT = 24;

/** @param {Row} row @param {ShownColumn} column */
function cellElement(row, column) {
    const value = valueIn(row, column);
    if (column.type === "text") return el("span", { className: "text", title: value }, value);
    const isNothing = value === 0 && column.type !== "integer";
    if (!column.whole)
        return el("span", isNothing ? "number nothing" : "number", inWords(value, column.type));
    if (!value) return el("span", "number");
    const share = value / column.whole;
    return el(
        "span",
        {
            className: "number share",
            style: `--share:${percent(Math.min(value / (column.longest || column.whole), 1))}`,
        },
        el("span", "", inWords(value, column.type)),
        el("span", "percent", percent(share)),
    );
}

/** The columns that have a title, and a value in some row. @param {ShownColumn[]} columns @param {Row[]} rows */
function shownColumns(columns, rows) {
    /** @param {ShownColumn} column */
    const isFilled = (column) =>
        column.formula ||
        column.name === "label" ||
        rows.some((row) => (row[column.name] ?? "") !== "");
    return columns.filter((column) => column.title && isFilled(column));
}

/**
 * Rows in the order that the address asks for, as "COLUMN" or, descending, "-COLUMN".
 * @param {ShownColumn[]} columns @param {string} order
 * @returns {(a: Row, b: Row) => number}
 */
function rowOrder(columns, order) {
    const sign = order.startsWith("-") ? -1 : 1;
    const column = columns.find((each) => each.name === order.replace(/^-/, ""));
    if (!column) return () => 0;
    if (column.name === "label") return (a, b) => sign * labelOf(a).localeCompare(labelOf(b));
    if (column.type === "text")
        return (a, b) => sign * a[column.name].localeCompare(b[column.name]);
    /** @param {Row} row */
    const key = (row) => {
        const value = valueIn(row, column);
        return Number.isFinite(value) ? sign * value : Number.MAX_VALUE;
    };
    return (a, b) => key(a) - key(b);
}

/**
 * @param {"span" | "th"} tag @param {Column} column @param {string} order
 * @param {((order: string) => unknown) | undefined} onOrder without it, the title does not sort
 */
function columnTitle(tag, column, order, onOrder) {
    const [up, down] = [column.name, `-${column.name}`];
    const className = column.type === "text" ? "text" : "number";
    const title = el(tag, { className, role: "columnheader" }, column.title);
    if (!onOrder) return title;
    title.ariaSort = order === up ? "ascending" : order === down ? "descending" : "none";
    const first = ["text", "integer"].includes(column.type) ? up : down;
    const next = order === up ? down : order === down ? up : first;
    return fill(
        title,
        button(column.title, `Sort by ${column.title}`, () => onOrder(next)),
    );
}

/** @param {any} value */
function csvCell(value) {
    if (typeof value !== "string") return Number.isFinite(value) ? String(value) : "";
    const harmless = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
    return /[",\r\n]/.test(harmless) ? `"${harmless.replaceAll('"', '""')}"` : harmless;
}

/** @param {string} name @param {ShownColumn[]} columns @param {() => Row[]} rows */
function csvButton(name, columns, rows) {
    const kept = columns.filter((column) => !column.internal && column.name !== "path");
    return button("CSV", "Save this table", () => {
        const cells = rows().map((row) => kept.map((column) => valueIn(row, column)));
        const lines = [kept.map((column) => column.name), ...cells];
        const text = lines.map((line) => `${line.map(csvCell).join(",")}\n`).join("");
        const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
        el("a", { href, download: `${about.run.program ?? "profile-hpc"}-${name}.csv` }).click();
    });
}

/**
 * @typedef {object} GridOptions
 * @property {ShownColumn[]} columns
 * @property {string} [order] without one, the titles do not sort
 * @property {(order: string) => unknown} [onOrder]
 * @property {(row: Row, column: ShownColumn) => HTMLElement | undefined} [cell] in place of the usual
 * @property {(row: Row) => unknown} [onSelect]
 * @property {(row: Row) => unknown} [onOpen] by Enter or a double click
 * @property {string} [widths] as for grid-template-columns
 * @property {Row[]} [examples] without widths, columns of text are made to fit these
 */

class Grid {
    /** @param {GridOptions} options */
    constructor(options) {
        this.options = options;
        this.order = options.order ?? "";
        /** @type {Row[]} */
        this.rows = [];
        /** @type {Row | undefined} */
        this.selected = undefined;
        this.head = el("div", { className: "head", role: "row" });
        this.body = el("div", { className: "body", role: "rowgroup" });
        this.element = el(
            "div",
            { className: "grid", role: "grid", tabIndex: 0 },
            this.head,
            this.body,
        );
        this.element.style.setProperty("--columns", options.widths ?? this.usualWidths());
        this.element.onscroll = () => this.draw();
        this.element.onkeydown = (event) => this.onKey(event);
        new ResizeObserver(() => this.draw()).observe(this.element);
        this.drawHead();
    }

    usualWidths() {
        /** @param {ShownColumn} column */
        const width = (column) => {
            if (column.name === "label" || column.name === "result")
                return "minmax(var(--label, 22rem), 1fr)";
            if (column.type === "text") {
                const longest = (this.options.examples ?? []).reduce(
                    (most, row) => Math.max(most, row[column.name].length),
                    column.title.length + 2,
                );
                return `${clamp(longest * 0.5 + 1.5, 6, 24)}rem`;
            }
            return `${Math.max(column.whole ? 8.75 : 5.2, column.title.length * 0.48 + 2)}rem`;
        };
        return this.options.columns.map(width).join(" ");
    }

    drawHead() {
        const onOrder =
            this.options.onOrder && ((/** @type {string} */ order) => this.sortBy(order));
        fill(
            this.head,
            ...this.options.columns.map((column) =>
                columnTitle("span", column, this.order, onOrder),
            ),
        );
    }

    /** @param {string} order */
    sortBy(order) {
        this.order = order;
        this.drawHead();
        this.options.onOrder?.(order);
        this.element.focus();
    }

    /** @param {Row[]} rows */
    show(rows) {
        this.rows = rows;
        this.body.style.height = `${rows.length * ROW_HEIGHT}px`;
        this.element.ariaRowCount = String(rows.length);
        this.draw();
    }

    draw() {
        const first = Math.max(Math.floor(this.element.scrollTop / ROW_HEIGHT) - 8, 0);
        const count = Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 16;
        const visible = this.rows.slice(first, first + count);
        fill(this.body, ...visible.map((row, i) => this.rowElement(row, first + i)));
    }

    /** @param {Row} row @param {number} index */
    rowElement(row, index) {
        const cells = this.options.columns.map((column) => {
            const cell = this.options.cell?.(row, column) ?? cellElement(row, column);
            cell.role = "gridcell";
            return cell;
        });
        const element = el("div", { className: "row", role: "row" }, ...cells);
        element.style.top = `${index * ROW_HEIGHT}px`;
        element.ariaSelected = String(row === this.selected);
        element.onclick = (event) => {
            if (event.detail > 1) this.options.onOpen?.(row);
            else if (this.options.onSelect && !(event.target instanceof HTMLAnchorElement))
                this.select(row);
        };
        return element;
    }

    /** @param {Row | undefined} row @param {boolean} centered */
    select(row, centered = false) {
        const index = row ? this.rows.indexOf(row) : -1;
        this.selected = row;
        if (index >= 0) {
            const top = index * ROW_HEIGHT;
            const room = this.element.clientHeight - this.head.offsetHeight - ROW_HEIGHT;
            const now = this.element.scrollTop;
            this.element.scrollTop = centered
                ? top - ROW_HEIGHT * Math.floor(room / ROW_HEIGHT / 2)
                : clamp(now, top - room, top);
        }
        this.draw();
        if (row) this.options.onSelect?.(row);
    }

    /** @param {KeyboardEvent} event */
    onKey(event) {
        if (event.target !== this.element || !this.options.onSelect) return;
        const page = Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2;
        /** @type {Record<string, number>} */
        const steps = {
            ArrowDown: 1,
            ArrowUp: -1,
            PageDown: page,
            PageUp: -page,
            End: 1e9,
            Home: -1e9,
        };
        const index = this.selected ? this.rows.indexOf(this.selected) : -1;
        if (event.key in steps)
            this.select(this.rows[clamp(index + steps[event.key], 0, this.rows.length - 1)]);
        else if (event.key === "Enter" && this.selected) this.options.onOpen?.(this.selected);
        else return;
        event.preventDefault();
    }
}
