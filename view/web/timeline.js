// The timeline's page. In a snapshot it magnifies one raster; a server draws each window afresh.

/** @param {string | undefined} text "FROM,TO" @returns {Span | undefined} */
function parseSpan(text) {
    const [from, to] = (text ?? "").split(",").map(Number);
    return from >= 0 && to > from ? { from, to } : undefined;
}

/** @param {Span} span */
function spanText({ from, to }) {
    return `${Number(from.toFixed(6))},${Number(to.toFixed(6))}`;
}

/** @param {Span} span */
function spanWords({ from, to }) {
    const places = clamp(2 - Math.floor(Math.log10(to - from)), 0, 6);
    return `${from.toFixed(places)} s to ${to.toFixed(places)} s`;
}

class TimelinePage {
    /** @param {Query} query @param {Raster} overview its answer */
    constructor(query, overview) {
        this.query = query;
        this.overview = this.raster = overview;
        this.span = overview.span;
        this.interval = parseSpan(state.interval);
        this.depth = /^\d+$/.test(state.depth ?? "") ? Number(state.depth) : undefined;
        this.lane = Math.max(
            overview.lanes.findIndex((lane) => laneName(lane) === state.lane),
            0,
        );
        this.cursor = Number(state.cursor ?? overview.span.to / 2);
        this.colors = new FunctionColors();
        this.shownFrames = overview.frames;
        this.showsMessages = true;
        this.messageButton = button(
            "Messages",
            "Show or hide the arrows of MPI's messages (m)",
            () => this.switchMessages(),
        );
        this.detailNote = el("span", "note");

        this.picture = el("canvas");
        this.lanes = new Lanes(this);
        this.ask = latestOnly();
        this.sharpen = debounced(() => this.fetchDetail(), 100);

        this.slider = el("input", {
            type: "range",
            min: 0,
            max: overview.deepest + 1,
            "aria-label": "Call depth",
        });
        this.slider.oninput = () => this.setDepth(this.slider.valueAsNumber);
        this.depthLabel = el("span", "depth");
        this.laneTitle = el("h2", "strip");
        this.stack = el("section", { className: "list", id: "stack" });
        this.profile = el("section", { className: "list", id: "profile" });
        const { all, one } = this.lanes;
        all.element.style.flex = `0 1 ${Math.min(overview.lanes.length * 32 + 160, innerHeight * 0.55)}px`;
        for (const drawing of [all, one]) this.listenTo(drawing.canvas);
        const left = el(
            "div",
            "pane timeline",
            this.toolbar(),
            all.element,
            this.laneTitle,
            one.element,
        );
        this.element = split(left, "23rem", this.profile, this.stack);

        /** @type {Keys} */
        this.keys = {
            "+": () => this.zoomBy(0.5, this.cursor),
            "=": () => this.zoomBy(0.5, this.cursor),
            "-": () => this.zoomBy(2, this.cursor),
            m: () => this.switchMessages(),
            z: () => this.zoomIn(),
            Z: () => this.setSpan(overview.span),
            Escape: () => this.setInterval(undefined),
            "[": () => this.setDepth(this.slider.valueAsNumber - 1),
            "]": () => this.setDepth(this.slider.valueAsNumber + 1),
            ArrowLeft: (event) => this.step(-1, event.shiftKey),
            ArrowRight: (event) => this.step(1, event.shiftKey),
            ArrowUp: () => this.point(this.lane - 1, this.cursor),
            ArrowDown: () => this.point(this.lane + 1, this.cursor),
        };
    }

    toolbar() {
        const { lanes, threadCount, idleCount } = this.overview;
        const remarks = [
            lanes.length < threadCount &&
                `${lanes.length} of ${countOf(threadCount, "thread")} shown.`,
            idleCount > 0 && `${countOf(idleCount, "idle thread")} not shown.`,
            "Drag to select, scroll to zoom, shift-drag to pan.",
        ];
        return el(
            "div",
            "toolbar",
            el("label", "", "Call depth", this.slider, this.depthLabel),
            button("Zoom in", "Into the selected interval (z)", () => this.zoomIn()),
            button("Zoom out", "Show the whole run (Z)", () => this.setSpan(this.overview.span)),
            this.messageButton,
            this.detailNote,
            el("span", "note spring", remarks.filter(Boolean).join(" ")),
        );
    }

    shown() {
        this.recolor();
        this.setSpan(parseSpan(state.span) ?? this.span);
    }

    /** @param {HTMLCanvasElement} canvas */
    listenTo(canvas) {
        /** @type {{time: number, x: number, pans: boolean} | undefined} */
        let drag;
        canvas.onpointerdown = (event) => {
            canvas.setPointerCapture(event.pointerId);
            drag = {
                time: this.lanes.timeAt(event),
                x: event.offsetX,
                pans: event.shiftKey || event.button === 1,
            };
        };
        canvas.onpointermove = (event) => {
            const time = this.lanes.timeAt(event);
            if (drag?.pans) this.panBy(drag.time - time);
            else if (drag && Math.abs(event.offsetX - drag.x) > 3 && time !== drag.time)
                this.setInterval({
                    from: Math.min(drag.time, time),
                    to: Math.max(drag.time, time),
                });
            else this.hover(event);
        };
        canvas.onpointerup = (event) => {
            if (drag && !drag.pans && Math.abs(event.offsetX - drag.x) <= 3) {
                this.setInterval(undefined);
                this.point(this.lanes.laneAt(event), drag.time);
            }
            drag = undefined;
        };
        canvas.onpointerleave = () => this.showStack(this.lane, this.cursor);
        canvas.onwheel = (event) => {
            event.preventDefault();
            if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
                this.panBy(
                    (event.deltaX / this.lanes.plotWidth()) * (this.span.to - this.span.from),
                );
            else
                this.zoomBy(
                    Math.exp(clamp(event.deltaY, -120, 120) / 300),
                    this.lanes.timeAt(event),
                );
        };
    }

    /** @param {PointerEvent} event */
    hover(event) {
        const [lane, time] = [this.lanes.laneAt(event), this.lanes.timeAt(event)];
        const frame =
            event.target === this.lanes.one.canvas
                ? this.raster.stackAt(lane, time)[
                      Math.floor(event.offsetY / this.lanes.depthHeight())
                  ]
                : this.shownFrames[this.raster.cellsIn(lane, { from: time, to: time }).cells[0]];
        showTooltip(event, frame && el("b", "", labelOf(frame.place)));
        this.showStack(lane, time);
    }

    /** @param {number} lane @param {number} time */
    point(lane, time) {
        this.lane = clamp(lane, 0, this.raster.lanes.length - 1);
        this.cursor = clamp(time, 0, this.overview.span.to);
        remember({ lane: laneName(this.raster.lanes[this.lane]), cursor: this.cursor.toFixed(6) });
        this.redraw();
    }

    /** @param {number} direction @param {boolean} pans */
    step(direction, pans) {
        const length = this.span.to - this.span.from;
        if (!pans) this.point(this.lane, this.cursor + (direction * length) / 200);
        if (pans || this.cursor < this.span.from || this.cursor > this.span.to)
            this.panBy((direction * length) / 5);
    }

    /** @param {number} depth beyond the deepest, the innermost frames are shown */
    setDepth(depth) {
        this.depth = depth > this.overview.deepest ? undefined : Math.max(depth, 0);
        remember({ depth: this.depth?.toString() });
        this.colors = new FunctionColors();
        this.recolor();
        this.redraw();
    }

    /** @param {Span | undefined} interval */
    setInterval(interval) {
        this.interval = interval;
        remember({ interval: interval && spanText(interval) });
        this.redraw();
    }

    switchMessages() {
        this.showsMessages = !this.showsMessages;
        this.redraw();
    }

    zoomIn() {
        const { interval } = this;
        if (!interval) return this.zoomBy(0.5, this.cursor);
        this.setInterval(undefined);
        this.setSpan(interval);
    }

    /** @param {number} factor @param {number} around */
    zoomBy(factor, around) {
        const { from, to } = this.span;
        const pivot = clamp(around, from, to);
        if ((to - from) * factor > 1e-4)
            this.setSpan({
                from: pivot - (pivot - from) * factor,
                to: pivot + (to - pivot) * factor,
            });
    }

    /** @param {number} seconds */
    panBy(seconds) {
        this.setSpan({ from: this.span.from + seconds, to: this.span.to + seconds });
    }

    /** @param {Span} wanted */
    setSpan(wanted) {
        const whole = this.overview.span.to;
        const length = Math.min(wanted.to - wanted.from, whole);
        const from = clamp(wanted.from, 0, whole - length);
        this.span = { from, to: from + length };
        remember({ span: length < whole ? spanText(this.span) : undefined });
        if (from < this.raster.span.from || from + length > this.raster.span.to)
            this.use(this.overview);
        else this.redraw();
        if (IS_LIVE && length < whole) this.sharpen();
    }

    async fetchDetail() {
        const { span } = this;
        const answer = await this.ask({ ...this.query, ...span });
        if (span === this.span) this.use(new Raster(answer));
    }

    /** @param {Raster} raster */
    use(raster) {
        this.raster = raster;
        this.recolor();
        this.redraw();
    }

    recolor() {
        this.shownFrames = this.raster.framesAt(this.depth);
        const profile = this.raster.profile(this.shownFrames, this.raster.span);
        for (const { frame, share } of profile) if (share > 0.002) this.colors.assign(frame);
        this.picture = this.raster.picture(
            this.shownFrames.map((frame) => frame && this.colors.of(frame)),
        );
        this.slider.valueAsNumber = this.depth ?? this.overview.deepest + 1;
        this.depthLabel.textContent = String(this.depth ?? "innermost");
    }

    redraw() {
        const { rank, thread } = this.raster.lanes[this.lane];
        this.laneTitle.textContent = `Call depth of rank ${rank}, thread ${thread}`;
        const { messages, isThinned } = this.raster;
        this.messageButton.hidden = !messages.rows.length;
        const thinned = `Thinned; ${IS_LIVE ? "zoom in for" : "“profile-hpc view” shows"} the full trace.`;
        this.detailNote.textContent = isThinned ? thinned : this.showsMessages ? messages.note : "";
        this.lanes.all.redraw();
        this.lanes.one.redraw();
        this.showStack(this.lane, this.cursor);
        this.showProfile();
    }

    /** @param {Frame} frame @param {Content} figure */
    frameItem(frame, figure) {
        const href = addressOf("top-down", { at: frame.context });
        const link = el("a", { href, title: frame.place.name }, nameElement(labelOf(frame.place)));
        return el("li", "", swatch(this.colors.of(frame)), link, el("span", "figure", figure));
    }

    /** @param {number} lane @param {number} time */
    showStack(lane, time) {
        const { rank, thread } = this.raster.lanes[lane];
        const items = this.raster.stackAt(lane, time).map((frame) =>
            this.frameItem(
                frame,
                button(String(frame.depth), "Colour by this depth", () =>
                    this.setDepth(frame.depth),
                ),
            ),
        );
        fill(
            this.stack,
            el(
                "h2",
                "strip",
                "Call stack",
                el("span", "note", `rank ${rank}, thread ${thread}, at ${time.toFixed(3)} s`),
            ),
            items.length ? el("ol", "", ...items) : el("p", "empty", "Not running."),
        );
    }

    showProfile() {
        const span = this.interval ?? this.span;
        const profile = this.raster.profile(this.shownFrames, span).slice(0, 40);
        const items = profile.map(({ frame, share }) => this.frameItem(frame, percent(share)));
        const href = addressOf("top-down", { from: span.from.toFixed(6), to: span.to.toFixed(6) });
        fill(
            this.profile,
            el(
                "h2",
                "strip",
                "Profile",
                el("span", "note spring", spanWords(span)),
                IS_LIVE && el("a", { href }, "As a tree"),
            ),
            el("ol", "", ...items),
        );
    }
}

/** @returns {Promise<Page>} */
async function timelinePage() {
    const { ranks, threads } = state;
    const query = {
        view: "timeline",
        ranks,
        threads,
        width: Math.min(innerWidth, 4096),
        limit: Math.ceil(innerHeight / 2),
    };
    const overview = new Raster(await ask(query));
    if (!overview.lanes.length || overview.frames.length < 2)
        throw new Error("There is no time line of these threads.");
    return new TimelinePage(query, overview);
}
