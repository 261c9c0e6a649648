// The roofline chart: both axes are logarithmic, and rates are those of one thread.

class RooflineChart {
    /** @param {Row[]} loops @param {Row[]} roofs */
    constructor(loops, roofs) {
        this.loops = loops.filter((loop) => loop.intensity > 0 && loop.gflops > 0);
        this.peaks = roofs.filter((roof) => roof.unit === "GFLOP/s" && roof.per_thread > 0);
        this.bandwidths = roofs.filter((roof) => roof.unit === "GB/s" && roof.per_thread > 0);
        /** @type {{loop: Row, x: number, y: number, radius: number}[]} */
        this.points = [];
        /** @type {Row | undefined} */
        this.chosen = undefined;
        this.drawing = new Drawing("Loops under the roofs", (...area) => this.draw(...area));
        const { canvas } = this.drawing;
        canvas.onmousemove = (event) => {
            const loop = this.loopAt(event);
            canvas.style.cursor = loop ? "pointer" : "";
            if (loop && loop !== this.chosen) this.choose(loop);
            showTooltip(event, ...(loop ? describeLoop(loop) : []));
        };
        canvas.onclick = (event) => {
            const loop = this.loopAt(event);
            if (loop) location.hash = placeAddress(loop);
        };
    }

    /** @param {Row} loop */
    choose(loop) {
        this.chosen = loop;
        this.drawing.redraw();
    }

    /** The one whose centre is nearest, so that none hides another. @param {MouseEvent} event */
    loopAt({ offsetX, offsetY }) {
        return this.points
            .map((point) => ({ ...point, away: Math.hypot(point.x - offsetX, point.y - offsetY) }))
            .filter(({ away, radius }) => away <= radius + 3)
            .sort((a, b) => a.away - b.away)[0]?.loop;
    }

    /** @param {CanvasRenderingContext2D} ctx @param {number} width @param {number} height */
    draw(ctx, width, height) {
        const peaks = this.peaks.map((roof) => roof.per_thread);
        const bandwidths = this.bandwidths.map((roof) => roof.per_thread);
        const [top, widest] = [Math.max(...peaks), Math.max(...bandwidths)];
        const ridges = peaks.length ? bandwidths.map((bandwidth) => top / bandwidth) : [];
        const intensities = [0.03, 1, ...ridges, ...this.loops.map((loop) => loop.intensity)];
        const rates = [1, ...peaks, ...this.loops.map((loop) => loop.gflops)];
        const x = logScale(intensities, 56, width - 16);
        const y = logScale(rates, height - 40, 12);
        drawLogAxes(ctx, x, y);

        ctx.save();
        ctx.rect(x.from, y.to, x.to - x.from, y.from - y.to);
        ctx.clip();
        for (const roof of this.bandwidths) {
            const rate = roof.per_thread;
            const start = Math.max(x.least, y.least / rate);
            this.drawRoof(ctx, roof, x.at(start), y.at(start * rate), x.at(top / rate), y.at(top));
        }
        for (const roof of this.peaks) {
            const start = Math.max(x.least, roof.per_thread / widest);
            const level = y.at(roof.per_thread);
            this.drawRoof(ctx, roof, x.at(start), level, x.to, level);
        }
        ctx.restore();

        const longest = Math.max(...this.loops.map((loop) => loop.seconds));
        this.points = this.loops.map((loop) => ({
            loop,
            x: x.at(loop.intensity),
            y: y.at(loop.gflops),
            radius: 3 + 11 * Math.sqrt(loop.seconds / longest),
        }));
        for (const point of this.points) this.drawPoint(ctx, point);
        if (this.chosen?.speed_up && this.loops.includes(this.chosen))
            this.drawHeadroom(ctx, this.chosen, x, y);
        nameLoops(ctx, this.points, x.to);
    }

    /**
     * @param {CanvasRenderingContext2D} ctx @param {Row} roof
     * @param {number} x0 @param {number} y0 @param {number} x1 @param {number} y1
     */
    drawRoof(ctx, roof, x0, y0, x1, y1) {
        const length = Math.hypot(x1 - x0, y1 - y0);
        const isPeak = roof.unit === "GFLOP/s";
        ctx.save();
        ctx.fillStyle = cssValue(roof.roof === this.chosen?.roof ? "--warm" : "--faint");
        ctx.translate(x0, y0);
        ctx.rotate(Math.atan2(y1 - y0, x1 - x0));
        ctx.fillRect(0, -0.75, length, 1.5);
        ctx.textAlign = isPeak ? "right" : "left";
        const text = `${roof.roof} ${inWords(roof.per_thread, "number")} ${roof.unit}`;
        ctx.fillText(text, isPeak ? length - 4 : 16, -8);
        ctx.restore();
    }

    /**
     * Across to the intensity of the bytes that come through the loop's roof, and up to that roof.
     * @param {CanvasRenderingContext2D} ctx @param {Row} loop
     * @param {ReturnType<typeof logScale>} x @param {ReturnType<typeof logScale>} y
     */
    drawHeadroom(ctx, loop, x, y) {
        const reach = loop.gflops * loop.speed_up;
        const roof = this.bandwidths.find(({ roof }) => roof === loop.roof);
        const corner = Math.max(x.from, x.at(roof ? reach / roof.per_thread : loop.intensity));
        ctx.strokeStyle = cssValue("--warm");
        ctx.beginPath();
        ctx.moveTo(x.at(loop.intensity), y.at(loop.gflops));
        ctx.lineTo(corner, y.at(loop.gflops));
        ctx.lineTo(corner, y.at(reach));
        ctx.stroke();
    }

    /**
     * An estimate is hollow.
     * @param {CanvasRenderingContext2D} ctx
     * @param {{loop: Row, x: number, y: number, radius: number}} point
     */
    drawPoint(ctx, { loop, x, y, radius }) {
        ctx.strokeStyle = ctx.fillStyle = cssValue(loop === this.chosen ? "--warm" : "--bar");
        ctx.beginPath();
        ctx.arc(x, y, radius, 0, 2 * Math.PI);
        ctx.globalAlpha = loop.counts === "estimate" ? 0.1 : 0.7;
        ctx.fill();
        ctx.globalAlpha = 1;
        ctx.stroke();
    }
}

/**
 * Names the heaviest points, each where it covers no other name or point.
 * @param {CanvasRenderingContext2D} ctx @param {RooflineChart["points"]} points @param {number} right
 */
function nameLoops(ctx, points, right) {
    const most = 8;
    const taken = points.map(({ x, y, radius }) => ({ from: x - radius, to: x + radius, y }));
    ctx.fillStyle = cssValue("--text");
    ctx.textAlign = "left";
    for (const { loop, x, y, radius } of points.slice(0, most)) {
        const text = loop.line ? `${baseName(loop.file)}:${loop.line}` : loop.function.slice(0, 40);
        const { width } = ctx.measureText(text);
        const from = [x + radius + 4, x - radius - 4 - width].find(
            (start) =>
                start + width < right &&
                taken.every(
                    (at) => Math.abs(at.y - y) > 12 || at.to < start || at.from > start + width,
                ),
        );
        if (from === undefined) continue;
        ctx.fillText(text, from, y);
        taken.push({ from, to: from + width, y });
    }
}

/** A scale with room around the values. @param {number[]} values @param {number} from @param {number} to */
function logScale(values, from, to) {
    const least = Math.min(...values) / 2;
    const most = Math.max(...values) * 2;
    const powers = [];
    for (let power = Math.ceil(Math.log10(least)); 10 ** power <= most; power++)
        powers.push(10 ** power);
    /** @param {number} value */
    const at = (value) => from + ((to - from) * Math.log(value / least)) / Math.log(most / least);
    return { least, from, to, powers, at };
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {ReturnType<typeof logScale>} x @param {ReturnType<typeof logScale>} y
 */
function drawLogAxes(ctx, x, y) {
    ctx.fillStyle = cssValue("--line");
    for (const power of x.powers) ctx.fillRect(x.at(power), y.to, 1, y.from - y.to);
    for (const power of y.powers) ctx.fillRect(x.from, y.at(power), x.to - x.from, 1);
    ctx.fillStyle = cssValue("--faint");
    ctx.textAlign = "center";
    for (const power of x.powers)
        ctx.fillText(String(+power.toPrecision(1)), x.at(power), y.from + 12);
    ctx.fillText("Flop for each byte", (x.from + x.to) / 2, y.from + 28);
    ctx.textAlign = "right";
    for (const power of y.powers)
        ctx.fillText(String(+power.toPrecision(1)), x.from - 6, y.at(power));
    ctx.textAlign = "left";
    ctx.fillText("GFLOP/s of one thread", x.from + 6, y.to + 4);
}

/** @param {Row} loop */
function describeLoop(loop) {
    const [rate, intensity, speedUp] = [loop.gflops, loop.intensity, loop.speed_up].map((value) =>
        inWords(value, "number"),
    );
    const about = loop.counts === "estimate" ? " (estimates)" : "";
    return [
        el("b", "", loop.loop),
        el("div", "", inWords(loop.seconds, "seconds")),
        el("div", "", `${rate} GFLOP/s at ${intensity} flop for each byte${about}`),
        loop.roof && el("div", "", `${speedUp} times as fast at the ${loop.roof}`),
    ];
}

/** @param {string} view @returns {Promise<Page>} */
async function rooflinePage(view) {
    const { rows, roofs } = await ask({ view, limit: 20000 });
    const chart = new RooflineChart(rows.rows, roofs?.rows ?? []);
    const page = tablePage(view, rows, { onSelect: (loop) => chart.choose(loop) });
    chart.drawing.element.style.flex = "2";
    return { ...page, element: el("div", "pane", chart.drawing.element, page.element) };
}
