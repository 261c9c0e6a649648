// The MPI page, with a picture of who sends to whom.

/** @param {Table} matrix @param {Row} grid */
function peerMatrix(matrix, { ranks, step }) {
    const count = Math.ceil(ranks / step);
    const most = Math.max(...matrix.rows.map((row) => row.bytes), 1);
    const box = { left: 48, top: 34, cell: 1 };
    const drawing = new Drawing("Bytes sent from each rank to each other", (ctx, width, height) => {
        const side = Math.min(width - box.left, height - box.top) - 4;
        const cell = (box.cell = side / count);
        ctx.fillStyle = cssValue("--sunken");
        ctx.fillRect(box.left, box.top, side, side);
        ctx.fillStyle = activityColor("MPI");
        for (const { from, to, bytes } of matrix.rows) {
            const size = cell > 6 ? cell - 1 : cell;
            ctx.globalAlpha = 0.15 + 0.85 * Math.sqrt(bytes / most);
            ctx.fillRect(box.left + (to / step) * cell, box.top + (from / step) * cell, size, size);
        }
        ctx.globalAlpha = 1;
        ctx.fillStyle = cssValue("--faint");
        ctx.textAlign = "center";
        ctx.fillText("to rank", box.left + side / 2, 8);
        ctx.save();
        ctx.rotate(-Math.PI / 2);
        ctx.fillText("from rank", -box.top - side / 2, 6);
        ctx.restore();
        const room = ctx.measureText(String(ranks)).width + 12;
        for (let i = 0; i < count; i += Math.ceil(room / cell)) {
            ctx.textAlign = "center";
            ctx.fillText(String(i * step), box.left + (i + 0.5) * cell, box.top - 8);
            ctx.textAlign = "right";
            ctx.fillText(String(i * step), box.left - 6, box.top + (i + 0.5) * cell);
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
    const each = step > 1 ? `Each cell is ${step} by ${step} ranks; the` : "The";
    return el(
        "div",
        "matrix",
        drawing.element,
        el("p", "note", `${each} strongest colour is ${inWords(most, "bytes")}.`),
    );
}

/** @param {string} view @returns {Promise<Page>} */
async function mpiPage(view) {
    const answer = await askForRows(view);
    const { matrix, grid, peers, rows, calls, sizes } = answer;
    if (!matrix) return answerPage(view, answer);
    const picture = () => el("div", "beside", peerMatrix(matrix, grid.rows[0]), plainRows(peers));
    return cardsPage(
        section("rows", rows),
        peers.rows.length > 0 && section("peers", peers, picture()),
        section("calls", calls),
        isShown(sizes) && section("sizes", sizes, plainRows(sizes, Infinity)),
    );
}
