// The source of the selected row, with the cost of each line.

const TOKENS = new RegExp(
    [
        String.raw`(?<comment>\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:\s.*|\/|$)|^\s*!.*)`,
        String.raw`(?<literal>"(?:[^"\\]|\\.)*"|\b\d[\w.]*)`,
        String.raw`(?<keyword>^\s*#\s*\w+|\b(?:${[
            "if else for while do switch case return break continue static const void int long",
            "double float char bool unsigned auto struct class enum typedef template namespace",
            "end then call subroutine function real integer",
        ]
            .join(" ")
            .replaceAll(" ", "|")})\b)`,
    ].join("|"),
    "g",
);

/** @param {string} text */
function highlighted(text) {
    const line = el("span", "code");
    let done = 0;
    for (const { 0: token, index, groups = {} } of text.matchAll(TOKENS)) {
        const kind = Object.keys(groups).find((name) => groups[name]);
        line.append(text.slice(done, index), el("span", kind, token));
        done = index + token.length;
    }
    line.append(text.slice(done));
    return line;
}

class SourcePane {
    /** @param {string} cost the name of an inclusive column */
    constructor(cost) {
        this.cost = cost;
        this.wanted = "";
        this.heading = el("div", "heading");
        this.content = el("div", "pane");
        this.element = el(
            "section",
            { className: "pane source", "aria-label": "Source" },
            this.heading,
            this.content,
        );
        /** @type {{file: string, grid: Grid} | undefined} */
        this.open = undefined;
    }

    /** @param {Row} row */
    show(row) {
        /** @param {string} what @param {string} file @param {number} line */
        const link = (what, file, line) =>
            file &&
            button(`${what} ${baseName(file)}${line ? `:${line}` : ""}`, file, () =>
                this.showLine(file, line),
            );
        const isFrame = row.kind !== "loop" && row.kind !== "line";
        fill(
            this.heading,
            el("div", "full-name", isFrame ? row.name : `${row.name} in ${row.function}`),
            el(
                "div",
                "places",
                link(isFrame ? "defined at" : "at", row.file, row.line),
                link("call at", row.call_file, row.call_line),
                el("span", { title: row.module }, baseName(row.module)),
            ),
        );
        // A library's source is seldom in the result, so show its caller's.
        const prefersCall =
            row.call_file &&
            (row.activity || !row.file || !canAsk({ view: "source", file: row.file }));
        if (prefersCall) this.showLine(row.call_file, row.call_line);
        else this.showLine(row.file, row.line);
    }

    /** @param {string} text */
    say(text) {
        this.open = undefined;
        this.element.classList.add("bare");
        fill(this.content, el("p", "empty", text));
    }

    /** @param {string} file @param {number} line */
    async showLine(file, line) {
        this.wanted = file;
        if (!file)
            return this.say(
                "No source lines are known here. They come from code that was compiled with -g.",
            );
        if (!canAsk({ view: "source", file }))
            return this.say(`This page holds no copy of ${baseName(file)}.`);
        try {
            if (this.open?.file !== file) await this.load(file);
        } catch (error) {
            return this.say(/** @type {Error} */ (error).message);
        }
        const grid = this.wanted === file ? this.open?.grid : undefined;
        grid?.select(
            grid.rows.find((row) => row.line === line),
            true,
        );
    }

    /** @param {string} file */
    async load(file) {
        const chosen = { view: "source", file, ...selection() };
        const isOfAll = !canAsk(chosen);
        const { rows: table } = await ask(isOfAll ? { view: "source", file } : chosen);
        if (this.wanted !== file) return;
        const cost = table.columns.find((column) => column.name === this.cost) ?? table.columns[1];
        /** @type {Column} */
        const text = {
            name: "text",
            title: baseName(file),
            type: "text",
            whole: 0,
            internal: false,
        };
        const longest = table.rows.reduce((most, row) => Math.max(most, row.text.length), 0);
        const grid = new Grid({
            columns: [cost, table.columns[0], text],
            widths: `8.4rem 2.8rem minmax(${Math.min(longest, 200) * 0.47 + 1}rem, 1fr)`,
            cell: (row, column) => (column === text ? highlighted(row.text) : undefined),
        });
        const note =
            table.note ||
            (isOfAll ? "In this page, lines have their cost over the whole run." : "");
        this.element.classList.remove("bare");
        fill(this.content, grid.element, note && el("p", "note", note));
        grid.show(table.rows);
        this.open = { file, grid };
    }
}
