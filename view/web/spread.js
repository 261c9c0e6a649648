// How the selected row's cost spreads over the ranks or threads.

/** @param {number[]} values */
function statistics(values) {
    let [least, most, sum] = [0, 0, 0];
    values.forEach((value, i) => {
        if (value < values[least]) least = i;
        if (value > values[most]) most = i;
        sum += value;
    });
    return { least, most, mean: sum / values.length };
}

class SpreadPane {
    /** @param {string} view @param {string} metric @param {CellType} type */
    constructor(view, metric, type) {
        this.view = view;
        this.metric = metric;
        this.type = type;
        this.ask = latestOnly();
        /** @type {Row | undefined} */
        this.row = undefined;
        const { ranks, threads } = about.run;
        const overs = {
            ...(ranks > 1 && { ranks: "Ranks" }),
            ...(threads > ranks && { threads: "Threads" }),
        };
        this.over = state.over && state.over in overs ? state.over : Object.keys(overs)[0];
        const orders = { place: "In order", sorted: "Sorted", histogram: "Histogram" };
        const toolbar = el(
            "div",
            "toolbar",
            choices(
                overs,
                this.over,
                (over) => (remember({ over }), (this.over = over), this.update()),
            ),
            el("span", "spring"),
            choices(
                orders,
                state.order ?? "place",
                (order) => (remember({ order }), this.update()),
            ),
        );
        this.content = el("div", "pane");
        this.element = el("section", {
            className: "pane spread",
            hidden: !this.over,
            "aria-label": "Spread",
        });
        this.element.append(toolbar, this.content);
    }

    /** @param {Row} row */
    show(row) {
        this.row = row;
        this.update();
    }

    async update() {
        const { row, over, metric } = this;
        if (!row || !over) return;
        // At the top, the bottom-up tree has the flat one's rows.
        const tree = this.view === "bottom-up" && row.depth === 0 ? "flat" : this.view;
        this.content.ariaBusy = "true";
        try {
            const answer = await this.ask({ view: "spread", tree, over, metric, at: row.id });
            const found = answer.rows.rows.find((each) => each.id === row.id);
            if (!found) throw notInSnapshot();
            this.draw(found.amounts.split(" ").map(Number), answer.places.rows[0].names.split(" "));
        } catch (error) {
            fill(this.content, problem(error));
        }
        this.content.ariaBusy = "false";
    }

    /** @param {number[]} values @param {string[]} names "RANK" or "RANK.THREAD" */
    draw(values, names) {
        const { least, most, mean } = statistics(values);
        const noun = this.over === "ranks" ? "rank" : "thread";
        /** @param {number} i */
        const at = (i) => `${inWords(values[i], this.type)} (${noun} ${names[i]})`;
        const bars =
            state.order === "histogram"
                ? this.histogram(values, values[least], values[most], noun)
                : this.bars(values, names, mean, noun);
        const columns = [noun, "inclusive"].map((name) => ({
            name,
            title: name,
            type: this.type,
            whole: 0,
            internal: false,
        }));
        const save = csvButton("spread", columns, () =>
            values.map((inclusive, i) => ({ [noun]: names[i], inclusive })),
        );
        const caption = el(
            "span",
            "spring",
            `Least ${at(least)}, mean ${inWords(mean, this.type)}, most ${at(most)}`,
            this.row?.kind === "line" && ", with what the line calls",
        );
        fill(this.content, new BarChart(bars).element, el("p", "note caption", caption, save));
    }

    /** @param {number[]} values @param {string[]} names @param {number} mean @param {string} noun @returns {Bars} */
    bars(values, names, mean, noun) {
        const order = values.map((_, i) => i);
        if (state.order === "sorted") order.sort((a, b) => values[b] - values[a]);
        return {
            description: `The cost on each ${noun}`,
            layers: [
                {
                    color: ACTIVITIES[this.row?.activity ?? 0].color,
                    values: order.map((i) => values[i]),
                },
            ],
            type: this.type,
            axis: noun,
            mean,
            name: (i) => names[order[i]],
            tell: (i) => [
                el("b", "", `${noun} ${names[order[i]]}`),
                inWords(values[order[i]], this.type),
            ],
            onPick: (i) => {
                const [ranks, threads] = names[order[i]].split(".");
                if (canAsk({ view: this.view, ranks, threads })) go({ ranks, threads });
            },
        };
    }

    /** @param {number[]} values @param {number} least @param {number} most @param {string} noun @returns {Bars} */
    histogram(values, least, most, noun) {
        const counts = Array(
            least === most ? 1 : clamp(Math.ceil(2 * Math.sqrt(values.length)), 4, 40),
        ).fill(0);
        const step = (most - least) / counts.length;
        for (const value of values)
            counts[step ? Math.min(Math.floor((value - least) / step), counts.length - 1) : 0]++;
        /** @param {number} bin */
        const edge = (bin) => inWords(least + bin * step, this.type);
        return {
            description: `How many ${noun}s have each cost`,
            layers: [{ color: ACTIVITIES[this.row?.activity ?? 0].color, values: counts }],
            type: "integer",
            axis: "cost",
            name: (i) => edge(i + 0.5),
            tell: (i) => [
                el("b", "", countOf(counts[i], noun)),
                `from ${edge(i)} to ${edge(i + 1)}`,
            ],
        };
    }
}
