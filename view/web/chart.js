// Axes and bar charts.

/** Round numbers from `from` to `to`, about `count` of them. @param {number} from @param {number} to @param {number} count */
function ticks(from, to, count) {
    const rough = (to - from) / Math.max(count, 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const values = [];
    for (let i = Math.ceil(from / step); i * step <= to && values.length < 100; i++)
        values.push(i * step);
    return { values, step };
}

/**
 * @typedef {object} Bars
 * @property {string} description
 * @property {{color: string, values: number[]}[]} layers stacked from the bottom
 * @property {CellType} type of the values
 * @property {string} axis what the bars stand for
 * @property {(index: number) => string} name for the axis
 * @property {(index: number) => Content[]} tell for the tooltip
 * @property {(index: number) => unknown} [onPick]
 * @property {number} [mean] gets a line
 */

class BarChart {
    /** @param {Bars} bars */
    constructor(bars) {
        this.bars = bars;
        this.count = bars.layers[0].values.length;
        this.box = { left: 56, top: 8, width: 1, height: 1 };
        this.drawing = new Drawing(bars.description, (...area) => this.draw(...area));
        this.element = this.drawing.element;
        this.drawing.canvas.onmousemove = (event) =>
            showTooltip(event, ...bars.tell(this.indexAt(event)));
        this.drawing.canvas.onclick = (event) => bars.onPick?.(this.indexAt(event));
    }

    /** @param {number} index */
    heightOf(index) {
        return this.bars.layers.reduce((sum, layer) => sum + layer.values[index], 0);
    }

    /** Where bars share a pixel, the tallest stands for them. @param {number} slot @param {number} slots */
    tallestIn(slot, slots) {
        let best = Math.floor((slot * this.count) / slots);
        for (let i = best + 1; i < Math.floor(((slot + 1) * this.count) / slots); i++)
            if (this.heightOf(i) > this.heightOf(best)) best = i;
        return best;
    }

    slotCount() {
        return Math.max(Math.min(this.count, Math.floor(this.box.width)), 1);
    }

    /** @param {MouseEvent} event */
    indexAt(event) {
        const slots = this.slotCount();
        const slot = Math.floor(((event.offsetX - this.box.left) / this.box.width) * slots);
        return this.tallestIn(clamp(slot, 0, slots - 1), slots);
    }

    /** @param {CanvasRenderingContext2D} ctx @param {number} width @param {number} height */
    draw(ctx, width, height) {
        const box = Object.assign(this.box, {
            width: width - this.box.left - 10,
            height: height - 28,
        });
        const slots = this.slotCount();
        const shown = Array.from({ length: slots }, (_, slot) => this.tallestIn(slot, slots));
        const top = Math.max(...shown.map((index) => this.heightOf(index))) * 1.04 || 1;
        const bottom = box.top + box.height;
        const scale = box.height / top;
        this.drawAxes(ctx, top);

        const slotWidth = box.width / slots;
        const barWidth = slotWidth > 4 ? Math.min(slotWidth * 0.8, 56) : slotWidth + 0.5;
        shown.forEach((index, slot) => {
            const x = box.left + (slot + 0.5) * slotWidth - barWidth / 2;
            let y = bottom;
            for (const { color, values } of this.bars.layers) {
                y -= values[index] * scale;
                ctx.fillStyle = color;
                ctx.fillRect(x, y, barWidth, values[index] * scale);
            }
        });
        if (!this.bars.mean) return;
        ctx.strokeStyle = cssValue("--text");
        ctx.setLineDash([4, 4]);
        ctx.moveTo(box.left, bottom - this.bars.mean * scale);
        ctx.lineTo(box.left + box.width, bottom - this.bars.mean * scale);
        ctx.stroke();
    }

    /** @param {CanvasRenderingContext2D} ctx @param {number} top */
    drawAxes(ctx, top) {
        const { box, bars } = this;
        const bottom = box.top + box.height;
        ctx.textAlign = "right";
        const unit =
            bars.type === "bytes" ? 1024 ** Math.floor(Math.log2(Math.max(top, 1)) / 10) : 1;
        for (const value of ticks(0, top / unit, box.height / 36).values.map(
            (tick) => tick * unit,
        )) {
            if (bars.type === "integer" && !Number.isInteger(value)) continue;
            const y = Math.round(bottom - (value / top) * box.height);
            ctx.fillStyle = cssValue("--line");
            ctx.fillRect(box.left, y, box.width, 1);
            ctx.fillStyle = cssValue("--faint");
            ctx.fillText(inWords(value, bars.type), box.left - 6, y);
        }
        ctx.fillText(bars.axis, box.left - 12, bottom + 13);
        ctx.textAlign = "center";
        const room = ctx.measureText(bars.name(this.count - 1)).width + 18;
        for (const index of ticks(0, this.count - 1, Math.min(box.width / room, this.count - 1))
            .values)
            ctx.fillText(
                bars.name(index),
                box.left + ((index + 0.5) / this.count) * box.width,
                bottom + 13,
            );
    }
}
