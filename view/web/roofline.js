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

    /** @param {CanvasRenderingContext2D} pen @param {number} width @param {number} height */
    draw(pen, width, height) {
        const peaks = this.peaks.map((roof) => roof.per_thread);
        const bandwidths = this.bandwidths.map((roof) => roof.per_thread);
        const [top, widest] = [Math.max(...peaks), Math.max(...bandwidths)];
        const ridges = peaks.length ? bandwidths.map((bandwidth) => top / bandwidth) : [];
        const intensities = [0.03, 1, ...ridges, ...this.loops.map((loop) => loop.intensity)];
        const rates = [1, ...peaks, ...this.loops.map((loop) => loop.gflops)];
        const x = logScale(intensities, 56, width - 16);
        const y = logScale(rates, height - 40, 12);
        drawLogAxes(pen, x, y);

        pen.save();
        pen.rect(x.from, y.to, x.to - x.from, y.from - y.to);
        pen.clip();
        for (const roof of this.bandwidths) {
            const rate = roof.per_thread;
            const start = Math.max(x.least, y.least / rate);
            this.drawRoof(pen, roof, x.at(start), y.at(start * rate), x.at(top / rate), y.at(top));
        }
        for (const roof of this.peaks) {
            const start = Math.max(x.least, roof.per_thread / widest);
            const level = y.at(roof.per_thread);
            this.drawRoof(pen, roof, x.at(start), level, x.to, level);
        }
        pen.restore();

        const longest = Math.max(...this.loops.map((loop) => loop.seconds));
        this.points = this.loops.map((loop) => ({
            loop,
            x: x.at(loop.intensity),
            y: y.at(loop.gflops),
            radius: 3 + 11 * Math.sqrt(loop.seconds / longest),
        }));
        for (const point of this.points) this.drawPoint(pen, point);
        if (this.chosen?.speed_up && this.loops.includes(this.chosen))
            this.drawHeadroom(pen, this.chosen, x, y);
        nameLoops(pen, this.points, x.to);
    }

    /**
     * @param {CanvasRenderingContext2D} pen @param {Row} roof
     * @param {number} x0 @param {number} y0 @param {number} x1 @param {number} y1
     */
    drawRoof(pen, roof, x0, y0, x1, y1) {
        const length = Math.hypot(x1 - x0, y1 - y0);
        const isPeak = roof.unit === "GFLOP/s";
        pen.save();
        pen.fillStyle = cssValue(roof.roof === this.chosen?.roof ? "--warm" : "--faint");
        pen.translate(x0, y0);
        pen.rotate(Math.atan2(y1 - y0, x1 - x0));
        pen.fillRect(0, -0.75, length, 1.5);
        pen.textAlign = isPeak ? "right" : "left";
        const text = `${roof.roof} ${inWords(roof.per_thread, "number")} ${roof.unit}`;
        pen.fillText(text, isPeak ? length - 4 : 16, -8);
        pen.restore();
    }

    /**
     * Across to the intensity of the bytes that come through the loop's roof, and up to that roof.
     * @param {CanvasRenderingContext2D} pen @param {Row} loop
     * @param {ReturnType<typeof logScale>} x @param {ReturnType<typeof logScale>} y
     */
    drawHeadroom(pen, loop, x, y) {
        const reach = loop.gflops * loop.speed_up;
        const roof = this.bandwidths.find(({ roof }) => roof === loop.roof);
        const corner = Math.max(x.from, x.at(roof ? reach / roof.per_thread : loop.intensity));
        pen.strokeStyle = cssValue("--warm");
        pen.beginPath();
        pen.moveTo(x.at(loop.intensity), y.at(loop.gflops));
        pen.lineTo(corner, y.at(loop.gflops));
        pen.lineTo(corner, y.at(reach));
        pen.stroke();
    }

    /**
     * An estimate is hollow.
     * @param {CanvasRenderingContext2D} pen
     * @param {{loop: Row, x: number, y: number, radius: number}} point
     */
    drawPoint(pen, { loop, x, y, radius }) {
        pen.strokeStyle = pen.fillStyle = cssValue(loop === this.chosen ? "--warm" : "--bar");
        pen.beginPath();
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.globalAlpha = loop.counts === "estimate" ? 0.1 : 0.7;
        pen.fill();
        pen.globalAlpha = 1;
        pen.stroke();
    }
}

/**
 * Names the heaviest points, each where it covers no other name or point.
 * @param {CanvasRenderingContext2D} pen @param {RooflineChart["points"]} points @param {number} right
 */
function nameLoops(pen, points, right) {
    const most = 8;
    const taken = points.map(({ x, y, radius }) => ({ from: x - radius, to: x + radius, y }));
    pen.fillStyle = cssValue("--text");
    pen.textAlign = "left";
    for (const { loop, x, y, radius } of points.slice(0, most)) {
        const text = loop.line ? `${baseName(loop.file)}:${loop.line}` : loop.function.slice(0, 40);
        const { width } = pen.measureText(text);
        const from = [x + radius + 4, x - radius - 4 - width].find(
            (start) =>
                start + width < right &&
                taken.every(
                    (at) => Math.abs(at.y - y) > 12 || at.to < start || at.from > start + width,
                ),
        );
        if (from === undefined) continue;
        pen.fillText(text, from, y);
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
 * @param {CanvasRenderingContext2D} pen
 * @param {ReturnType<typeof logScale>} x @param {ReturnType<typeof logScale>} y
 */
function drawLogAxes(pen, x, y) {
    pen.fillStyle = cssValue("--line");
    for (const power of x.powers) pen.fillRect(x.at(power), y.to, 1, y.from - y.to);
    for (const power of y.powers) pen.fillRect(x.from, y.at(power), x.to - x.from, 1);
    pen.fillStyle = cssValue("--faint");
    pen.textAlign = "center";
    for (const power of x.powers)
        pen.fillText(String(+power.toPrecision(1)), x.at(power), y.from + 12);
    pen.fillText("Flop for each byte", (x.from + x.to) / 2, y.from + 28);
    pen.textAlign = "right";
    for (const power of y.powers)
        pen.fillText(String(+power.toPrecision(1)), x.from - 6, y.at(power));
    pen.textAlign = "left";
    pen.fillText("GFLOP/s of one thread", x.from + 6, y.to + 4);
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
