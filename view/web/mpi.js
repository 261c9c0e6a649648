// The MPI page, with a picture of who sends to whom; and the messages on the time line.

/** @param {Table} matrix @param {Row} grid */
function peerMatrix(matrix, { ranks, step }) {
    const count = Math.ceil(ranks / step);
    const most = Math.max(...matrix.rows.map((row) => row.bytes), 1);
    const box = { left: 64, top: 30, cell: 1 };
    const drawing = new Drawing("Bytes sent from each rank to each other", (pen, width, height) => {
        const side = Math.min(width - box.left, height - box.top) - 4;
        const cell = (box.cell = side / count);
        pen.fillStyle = cssValue("--sunken");
        pen.fillRect(box.left, box.top, side, side);
        pen.fillStyle = activityColor("MPI");
        for (const { from, to, bytes } of matrix.rows) {
            const size = cell > 6 ? cell - 1 : cell;
            pen.globalAlpha = 0.15 + 0.85 * Math.sqrt(bytes / most);
            pen.fillRect(box.left + (to / step) * cell, box.top + (from / step) * cell, size, size);
        }
        pen.globalAlpha = 1;
        pen.fillStyle = cssValue("--faint");
        pen.fillText("to", box.left, 7);
        pen.fillText("from", 2, box.top + 7);
        for (let i = 0; i < count; i += Math.ceil(40 / cell)) {
            pen.textAlign = "center";
            pen.fillText(String(i * step), box.left + (i + 0.5) * cell, box.top - 8);
            pen.textAlign = "right";
            pen.fillText(String(i * step), box.left - 6, box.top + (i + 0.5) * cell);
        }
    });
    /** @param {number} first */
    const name = (first) =>
        step > 1 ? `ranks ${first}-${Math.min(first + step, ranks) - 1}` : `rank ${first}`;
    drawing.canvas.onmousemove = (event) => {
        const from = Math.floor((event.offsetY - box.top) / box.cell) * step;
        const to = Math.floor((event.offsetX - box.left) / box.cell) * step;
        const pair = matrix.rows.find((row) => row.from === from && row.to === to);
        if (!pair) return showTooltip(event);
        showTooltip(
            event,
            el("b", "", `From ${name(from)} to ${name(to)}`),
            `${inWords(pair.bytes, "bytes")} in ${countOf(pair.messages, "message")}`,
        );
    };
    drawing.element.style.height = `${clamp(count * 40, 160, 384) + box.top}px`;
    return drawing.element;
}

/** @param {string} view @returns {Promise<Page>} */
async function mpiPage(view) {
    const { matrix, grid, peers, ...others } = await ask({ view, ...selection(), limit: 20000 });
    if (!matrix) return anyViewPage(view);
    const sections = Object.entries(others).map((entry) => section(...entry));
    if (peers.rows.length) {
        const heaviest = plainRows({ ...peers, rows: peers.rows.slice(0, 10) });
        sections.unshift(section("peers", peers, peerMatrix(matrix, grid.rows[0]), heaviest));
    }
    return { element: el("div", "sheet", el("div", "cards", ...sections)) };
}

/**
 * Arrows that would cover each other are drawn once, and many are drawn faintly.
 * @param {CanvasRenderingContext2D} pen @param {Lanes} lanes
 */
function drawMessages(pen, lanes) {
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
    pen.save();
    pen.beginPath();
    pen.rect(LANE_MARGIN.left, LANE_MARGIN.top, lanes.plotWidth(), yOf(raster.lanes.length));
    pen.clip();
    pen.strokeStyle = pen.fillStyle = cssValue("--text");
    pen.globalAlpha = clamp(80 / arrows.size, 0.15, 0.9);
    for (const [x0, y0, x1, y1] of arrows.values()) {
        const angle = Math.atan2(y1 - y0, x1 - x0);
        pen.beginPath();
        pen.moveTo(x0, y0);
        pen.lineTo(x1, y1);
        pen.stroke();
        pen.beginPath();
        pen.moveTo(x1, y1);
        for (const turn of [-0.4, 0.4])
            pen.lineTo(x1 - 7 * Math.cos(angle + turn), y1 - 7 * Math.sin(angle + turn));
        pen.fill();
    }
    pen.restore();
}
