// The timeline's two drawings: all lanes at one depth, and all depths of one lane.

const LANE_MARGIN = { left: 84, right: 14, top: 26 };

/** @param {Row} lane */
function laneName(lane) {
    return about.run.threads > about.run.ranks ? `${lane.rank}.${lane.thread}` : String(lane.rank);
}

/** Black or white, whichever can be read on it. @param {string} color */
function inkOn(color) {
    const [red, green, blue] = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
    return 0.299 * red + 0.587 * green + 0.114 * blue > 140 ? "#14202e" : "#ffffff";
}

class Lanes {
    /** @param {TimelinePage} page */
    constructor(page) {
        this.page = page;
        this.all = new Drawing("Threads against time", (...area) => this.drawAll(...area));
        this.one = new Drawing("Call depth against time", (ctx) => this.drawOne(ctx));
    }

    plotWidth() {
        return this.all.element.clientWidth - LANE_MARGIN.left - LANE_MARGIN.right;
    }

    laneHeight() {
        return (
            (this.all.element.clientHeight - LANE_MARGIN.top - 6) / this.page.raster.lanes.length
        );
    }

    depthHeight() {
        const height = (this.one.element.clientHeight - 6) / (this.page.raster.deepestOwn + 3);
        return clamp(height, 0.01, 20);
    }

    /** @param {number} time */
    xOf(time) {
        const { from, to } = this.page.span;
        return LANE_MARGIN.left + ((time - from) / (to - from)) * this.plotWidth();
    }

    /** @param {MouseEvent} event */
    timeAt(event) {
        const { from, to } = this.page.span;
        return (
            from + clamp((event.offsetX - LANE_MARGIN.left) / this.plotWidth(), 0, 1) * (to - from)
        );
    }

    /** @param {MouseEvent} event */
    laneAt(event) {
        if (event.target === this.one.canvas) return this.page.lane;
        const lane = Math.floor((event.offsetY - LANE_MARGIN.top) / this.laneHeight());
        return clamp(lane, 0, this.page.raster.lanes.length - 1);
    }

    /** Tells where each column of the raster begins, without asking the page for its width again. */
    columnPlaces() {
        const { span, width } = this.page.raster;
        const [start, end] = [this.xOf(span.from), this.xOf(span.to)];
        const [left, right] = [LANE_MARGIN.left, LANE_MARGIN.left + this.plotWidth()];
        return (/** @type {number} */ column) =>
            clamp(start + (column / width) * (end - start), left, right);
    }

    /**
     * Calls `visit` for each stretch of a lane over which `frameOf` stays the same, but for
     * pauses too short to see.
     * @param {number} lane @param {(Frame | undefined)[]} frameOf
     * @param {(frame: Frame, x: number, width: number) => void} visit
     */
    stretches(lane, frameOf, visit) {
        const { first, cells } = this.page.raster.cellsIn(lane, this.page.span);
        const pause = (3 * cells.length) / this.plotWidth();
        const xOfColumn = this.columnPlaces();
        for (let start = 0, end = 0; start < cells.length; start = end) {
            const frame = frameOf[cells[start]];
            for (let next = end; next < cells.length && next - end <= pause; next++) {
                if (frameOf[cells[next]] === frame) end = next + 1;
                else if (cells[next] || !frame) break;
            }
            const x = xOfColumn(first + start);
            if (frame) visit(frame, x, xOfColumn(first + end) - x);
        }
    }

    /** @param {CanvasRenderingContext2D} ctx @param {number} width @param {number} height */
    drawAll(ctx, width, height) {
        const { raster, span, picture, shownFrames, colors } = this.page;
        const { left, top } = LANE_MARGIN;
        const laneHeight = this.laneHeight();
        const [first, end] = [raster.columnAt(span.from), raster.columnAt(span.to)];
        ctx.fillStyle = cssValue("--sunken");
        ctx.fillRect(left, top, this.plotWidth(), height - top - 6);
        ctx.drawImage(
            picture,
            first,
            0,
            end - first,
            picture.height,
            left,
            top,
            this.plotWidth(),
            height - top - 6,
        );
        this.drawTimeAxis(ctx);

        const named = Math.ceil(15 / laneHeight);
        raster.lanes.forEach((lane, index) => {
            const y = top + index * laneHeight;
            if (laneHeight >= 7)
                ctx.clearRect(
                    left,
                    Math.round(y),
                    width,
                    raster.lanes[index - 1]?.rank === lane.rank ? 1 : 3,
                );
            ctx.textAlign = "left";
            if (laneHeight >= 18)
                this.stretches(index, shownFrames, (frame, x, room) => {
                    if (room < 60) return;
                    const [name, middle] = [labelOf(frame.place), y + laneHeight / 2 + 1];
                    // Short pauses would run through the letters.
                    ctx.fillStyle = colors.of(frame);
                    ctx.fillRect(
                        x,
                        middle - 7,
                        Math.min(ctx.measureText(name).width + 8, room),
                        14,
                    );
                    ctx.fillStyle = inkOn(colors.of(frame));
                    drawName(ctx, name, x + 4, middle, room - 8);
                });
            ctx.textAlign = "right";
            ctx.fillStyle = cssValue(index === this.page.lane ? "--accent" : "--faint");
            if (index % named === 0)
                ctx.fillText(laneName(lane), left - 12, y + laneHeight / 2 + 1);
        });
        ctx.fillStyle = cssValue("--accent");
        ctx.fillRect(
            left - 6,
            top + this.page.lane * laneHeight + 2,
            3,
            Math.max(laneHeight - 2, 3),
        );
        if (this.page.showsMessages) drawMessages(ctx, this);
        this.drawMarks(ctx, top, height - 6);
    }

    /** @param {CanvasRenderingContext2D} ctx */
    drawTimeAxis(ctx) {
        const { from, to } = this.page.span;
        const { values, step } = ticks(from, to, this.plotWidth() / 90);
        const places = clamp(-Math.floor(Math.log10(step) + 1e-9), 0, 9);
        ctx.fillStyle = cssValue("--faint");
        ctx.fillText(about.run.threads > about.run.ranks ? "rank.thread" : "rank", 8, 12);
        for (const time of values) {
            ctx.textAlign = this.xOf(time) < LANE_MARGIN.left + 20 ? "left" : "center";
            ctx.fillText(`${time.toFixed(places)} s`, this.xOf(time), 12);
            ctx.fillRect(Math.round(this.xOf(time)), LANE_MARGIN.top - 5, 1, 5);
        }
    }

    /** The selected interval and the cursor. @param {CanvasRenderingContext2D} ctx @param {number} top @param {number} bottom */
    drawMarks(ctx, top, bottom) {
        const { interval, cursor, span } = this.page;
        /** @param {number} time */
        const x = (time) => this.xOf(clamp(time, span.from, span.to));
        if (interval) {
            ctx.fillStyle = cssValue("--veil");
            ctx.fillRect(x(span.from), top, x(interval.from) - x(span.from), bottom - top);
            ctx.fillRect(x(interval.to), top, x(span.to) - x(interval.to), bottom - top);
        }
        ctx.fillStyle = cssValue("--text");
        if (span.from <= cursor && cursor <= span.to)
            ctx.fillRect(Math.round(x(cursor)), top, 1.5, bottom - top);
    }

    /**
     * Calls `visit` for every `step`th depth of the chosen lane, the deepest first, with the frame
     * there for each frame's number. Where no name fits, one frame stands for all of its function.
     * @param {number} step @param {(depth: number, frameOf: (Frame | undefined)[]) => void} visit
     */
    levels(step, visit) {
        const { raster, lane, span } = this.page;
        const numbers = [...new Set(raster.cellsIn(lane, span).cells)];
        const reached = numbers.map((number) => raster.frames[number]);
        /** @type {Map<Row, Frame>} */
        const ofFunction = new Map(
            step > 1 ? raster.frames.flatMap((frame) => (frame ? [[frame.place, frame]] : [])) : [],
        );
        const frameOf = Array(raster.frames.length);
        for (let depth = raster.deepest - (raster.deepest % step); depth >= 0; depth -= step) {
            numbers.forEach((number, i) => {
                let frame = reached[i];
                while (frame && frame.depth > depth) frame = frame.parent;
                reached[i] = frame;
                frameOf[number] =
                    frame?.depth === depth ? (ofFunction.get(frame.place) ?? frame) : undefined;
            });
            visit(depth, frameOf);
        }
    }

    /** @param {CanvasRenderingContext2D} ctx */
    drawOne(ctx) {
        const { raster, lane, colors } = this.page;
        const height = this.depthHeight();
        const step = Math.ceil(4 / height);
        this.levels(step, (depth, frameOf) =>
            this.stretches(lane, frameOf, (frame, x, room) => {
                const [color, y] = [colors.of(frame), depth * height];
                ctx.fillStyle = color;
                ctx.fillRect(
                    x,
                    y,
                    room > 4 ? room - 0.5 : room + 0.3,
                    height > 5 ? height - 1 : height * step,
                );
                if (height < 11 || room < 32) return;
                ctx.fillStyle = inkOn(color);
                drawName(ctx, labelOf(frame.place), x + 4, y + height / 2, room - 8);
            }),
        );
        ctx.fillStyle = cssValue("--faint");
        ctx.textAlign = "right";
        for (let depth = 0; depth <= raster.deepest; depth += Math.ceil(15 / height))
            ctx.fillText(String(depth), LANE_MARGIN.left - 12, Math.max((depth + 0.5) * height, 6));
        this.drawMarks(ctx, 0, (raster.deepest + 1) * height);
    }
}

/**
 * Arrows that would cover each other are drawn once, and many are drawn faintly.
 * @param {CanvasRenderingContext2D} ctx @param {Lanes} lanes
 */
function drawMessages(ctx, lanes) {
    const { raster, span } = lanes.page;
    /** @param {number} lane */
    const yOf = (lane) => LANE_MARGIN.top + (lane + 0.5) * lanes.laneHeight();
    /** @type {Map<string, number[]>} */
    const arrows = new Map();
    for (const { from_lane, to_lane, sent, received } of raster.messages.rows) {
        const ends = [lanes.xOf(sent), yOf(from_lane), lanes.xOf(received), yOf(to_lane)];
        if (received >= span.from && sent <= span.to)
            arrows.set(String(ends.map((place) => Math.round(place / 4))), ends);
    }
    ctx.save();
    ctx.beginPath();
    ctx.rect(LANE_MARGIN.left, LANE_MARGIN.top, lanes.plotWidth(), yOf(raster.lanes.length));
    ctx.clip();
    ctx.strokeStyle = ctx.fillStyle = cssValue("--text");
    ctx.globalAlpha = clamp(80 / arrows.size, 0.15, 0.9);
    for (const [x0, y0, x1, y1] of arrows.values()) {
        const angle = Math.atan2(y1 - y0, x1 - x0);
        ctx.beginPath();
        ctx.moveTo(x0, y0);
        ctx.lineTo(x1, y1);
        ctx.stroke();
        ctx.beginPath();
        ctx.moveTo(x1, y1);
        for (const turn of [-0.4, 0.4])
            ctx.lineTo(x1 - 7 * Math.cos(angle + turn), y1 - 7 * Math.sin(angle + turn));
        ctx.fill();
    }
    ctx.restore();
}
