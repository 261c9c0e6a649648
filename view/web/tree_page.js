// The top-down, bottom-up and flat pages: a table or a flame graph, beside the source and the spread.

/**
 * The chosen event comes first, and the first event keeps its imbalance. What was counted is
 * exclusive only to the calls themselves, so that column is left for when it is chosen.
 * @param {ShownColumn[]} columns @param {string} chosen what its columns' names begin with
 */
function arranged(columns, chosen) {
    if (about.metrics.length < 2) return columns;
    const early = [
        "label",
        `${chosen}inclusive`,
        `${chosen}exclusive`,
        "inclusive",
        "exclusive",
        "imbalance",
    ];
    const counted = about.metrics.filter((metric) => metric.is_counted);
    const others = columns.filter(
        ({ name }) =>
            !early.includes(name) && !counted.some((metric) => name === `${metric.name}_exclusive`),
    );
    return [
        ...[...new Set(early)].flatMap((name) => columns.filter((column) => column.name === name)),
        ...others,
    ];
}

/** The metric of the columns "inclusive" and "exclusive". An interval has only the timeline's. */
function firstMetric() {
    return (state.to && about.metrics.find((metric) => metric.is_timeline)) || about.metrics[0];
}

class TreePage {
    /** @param {Tree} tree */
    constructor(tree) {
        this.tree = tree;
        this.root = tree.top;
        this.indent = 14;
        this.columns = withDerived(tree.columns);
        const chosen = this.columns.find((column) => column.name === `${state.metric}_inclusive`);
        const prefix = chosen ? `${state.metric}_` : "";
        this.inclusive = `${prefix}inclusive`;
        this.cost = tree.view === "top-down" ? this.inclusive : `${prefix}exclusive`;
        const cost = /** @type {Column} */ (
            this.columns.find((column) => column.name === this.cost)
        );

        this.grid = new Grid({
            columns: arranged(shownColumns(this.columns, [...tree.byId.values()]), prefix),
            order: state.sort ?? `-${this.cost}`,
            onOrder: (sort) => (remember({ sort }), this.update()),
            cell: (row, column) =>
                column.name === "label" ? this.labelCell(row) : row.missing && el("span"),
            onSelect: (row) => this.onSelect(row),
            onOpen: (row) => this.toggle(row),
        });
        this.grid.element.role = "treegrid";
        this.flame = new FlameGraph(
            cost,
            (node) => this.reveal(node),
            (node) => this.zoom(node),
        );
        this.source = new SourcePane(this.inclusive);
        this.spread = new SpreadPane(
            tree.view,
            (chosen && state.metric) || firstMetric().name,
            cost.type,
        );
        this.search = searchBox(() => this.searchAgain());
        this.search.onkeydown = (event) => {
            if (event.key === "Enter") this.grid.element.focus();
        };
        this.looks = choices(
            { table: "Table", flame: "Flame graph" },
            state.look ?? "table",
            (look) => {
                remember({ look });
                this.update();
                this.grid.select(this.grid.selected);
            },
        );
        this.zoomOut = button("Zoom out", "Show the whole tree (Z)", () =>
            this.zoom(this.tree.top),
        );
        this.remark = el(
            "p",
            { className: "note", role: "status", hidden: true },
            "The place that was asked for is not among these rows.",
        );
        const left = el(
            "div",
            "pane",
            this.toolbar(),
            this.remark,
            this.grid.element,
            this.flame.element,
        );
        this.element = split(
            left,
            about.run.has_sources && about.metrics.length === 1 ? "42%" : "30%",
            this.source.element,
            this.spread.element,
        );

        /** @type {Keys} */
        this.keys = {
            "/": () => this.search.focus(),
            h: () => this.followHotPath(),
            z: () => this.zoom(this.selected()),
            Z: () => this.zoom(this.tree.top),
            f: () =>
                /** @type {HTMLElement} */ (
                    this.looks.querySelector("[aria-pressed=false]")
                ).click(),
            ArrowRight: () => this.stepIn(),
            ArrowLeft: () => this.stepOut(),
        };
    }

    toolbar() {
        const rows = () => this.tree.list(this.root, rowOrder(this.columns, this.grid.order), true);
        return el(
            "div",
            "toolbar",
            this.looks,
            this.search,
            button("Hot path", "Follow the heaviest path from the selected row (h)", () =>
                this.followHotPath(),
            ),
            button("Zoom in", "Show only the selected row and what is beneath it (z)", () =>
                this.zoom(this.selected()),
            ),
            this.zoomOut,
            el("span", "spring"),
            button("Add column", "Derive a column by a formula", () =>
                editDerived(this.tree.columns),
            ),
            csvButton(this.tree.view, this.columns, rows),
        );
    }

    async shown() {
        const { tree } = this;
        if (state.search) tree.search(state.search);
        this.root = (state.zoom && (await tree.reveal(state.zoom))) || tree.top;
        const wanted = state.at ? await tree.reveal(state.at) : undefined;
        this.remark.hidden = !state.at || Boolean(wanted);
        if (wanted || this.root.parent) await tree.open(wanted ?? this.root);
        this.update();
        if (wanted) this.grid.select(wanted, true);
        else if (tree.view === "top-down" && !state.search) await this.followHotPath();
        else this.grid.select(this.grid.rows.find((row) => row.matches) ?? this.grid.rows[0]);
        if (document.activeElement !== this.search) this.grid.element.focus();
    }

    async searchAgain() {
        const { search } = state;
        const tree = await Tree.fetch(this.tree.view, { search });
        if (search !== state.search) return;
        this.tree = tree;
        remember({ at: undefined, zoom: undefined });
        this.grid.selected = undefined;
        await this.shown();
    }

    update() {
        const isFlame = state.look === "flame";
        this.grid.element.hidden = isFlame;
        this.flame.element.hidden = !isFlame;
        this.zoomOut.disabled = !this.root.parent;
        const rows = this.tree.list(this.root, rowOrder(this.columns, this.grid.order));
        const levels = rows.reduce((most, row) => Math.max(most, row.depth - this.root.depth), 1);
        this.indent = Math.min(14, Math.min(260, innerWidth / 5) / levels);
        // With many columns the table scrolls, so that the deepest names keep their room.
        this.grid.element.style.setProperty("--label", `calc(${this.indent * levels}px + 13rem)`);
        this.grid.show(rows);
        if (isFlame) this.flame.show(this.root);
    }

    /** @returns {TreeNode} */
    selected() {
        const row = this.grid.selected;
        return row?.missing ? row.parent : /** @type {TreeNode} */ (row ?? this.root);
    }

    /** @param {Row} row */
    onSelect(row) {
        if (row.missing) return;
        remember({ at: row.id });
        this.flame.select(row);
        this.source.show(row);
        this.spread.show(row);
    }

    /** @param {Row} row */
    labelCell(row) {
        const level = row.depth - Math.max(this.root.depth, 0);
        const cell = el("span", {
            className: "text label",
            style: `padding-left:${level * this.indent + 4}px`,
        });
        if (row.missing) {
            const more = countOf(row.missing, "more row");
            const note = IS_LIVE
                ? button(`Show ${more}`, "", () => this.toggle(row))
                : `${more}, left out of this page`;
            return fill(cell, el("span", "twisty"), el("span", "note more", note));
        }
        const twisty = el(
            "span",
            row.child_count ? `twisty ${row.open ? "open" : "closed"}` : "twisty",
        );
        twisty.onclick = (event) => (event.stopPropagation(), this.toggle(row));
        const call = row.call_line && `${baseName(row.call_file)}:${row.call_line}`;
        const home = row.kind === "function" && baseName(row.file || row.module);
        const where = call || (!row.is_stripped && home);
        Object.assign(cell, {
            title: row.name,
            ariaLevel: level + 1,
            ariaExpanded: row.child_count ? row.open : null,
        });
        cell.classList.add(`kind-${row.kind}`, ...(row.matches ? ["match"] : []));
        return fill(
            cell,
            twisty,
            row.activity > 0 && swatch(ACTIVITIES[row.activity].color),
            nameElement(labelOf(row)),
            row.kind === "inline" && el("span", "tag", "inlined"),
            where && el("span", "where", where),
        );
    }

    /** @param {Row} row */
    async toggle(row) {
        const node = /** @type {TreeNode} */ (row);
        if (row.missing) await this.tree.fetchMore(row.parent);
        else if (node.open) node.open = node.leads_to_match = false;
        else await this.tree.open(node);
        this.update();
    }

    /** @param {TreeNode} node @param {boolean} centered */
    reveal(node, centered = false) {
        for (let at = node.parent; at; at = at.parent) at.open = true;
        this.update();
        this.grid.select(node, centered);
    }

    async stepIn() {
        const node = this.selected();
        if (!node.open) await this.toggle(node);
        else this.grid.select(this.grid.rows[this.grid.rows.indexOf(node) + 1] ?? node);
    }

    async stepOut() {
        const node = this.selected();
        if (node.open && node.parent) await this.toggle(node);
        else if (node !== this.root && node.parent?.parent) this.grid.select(node.parent);
    }

    async followHotPath() {
        const cost = this.tree.view === "flat" ? this.inclusive : this.cost;
        const end = await this.tree.hotPath(this.selected(), cost);
        if (end.parent) this.reveal(end, true);
        this.grid.element.focus();
    }

    /** @param {TreeNode} node */
    async zoom(node) {
        await this.tree.open(node);
        this.root = node;
        remember({ zoom: node.id });
        this.update();
        this.grid.select(node.parent ? node : this.grid.selected);
        this.grid.element.focus();
    }
}

/** @param {string} view @returns {Promise<Page>} */
async function treePage(view) {
    return new TreePage(
        await Tree.fetch(view, { search: state.search, reveal: state.at ?? state.zoom }),
    );
}
