// An answer of the timeline: for each lane and column, the call path there.

/**
 * @typedef {{context: number, activity: number, is_detail: number, place: Row, parent?: Frame, depth: number}} Frame
 * @typedef {{from: number, to: number}} Span in seconds
 */

class Raster {
    /** @param {Answer} answer */
    constructor(answer) {
        const [window] = answer.window.rows;
        /** @type {Span} */
        this.span = { from: window.from, to: window.to };
        /** @type {number} */
        this.width = window.width;
        this.threadCount = window.threads;
        this.idleCount = window.idle_threads;
        this.isThinned = Boolean(window.is_thinned);
        this.lanes = answer.lanes.rows;
        this.messages = answer.messages;
        /** @type {(Frame | undefined)[]} by number; 0 is "not running" */
        this.frames = [undefined];
        this.deepest = 0;
        /** Without the insides of MPI and other libraries. */
        this.deepestOwn = 0;
        for (const row of answer.frames.rows) {
            const { context, activity, is_detail } = row;
            const parent = this.frames[row.parent];
            const depth = parent ? parent.depth + 1 : 0;
            const place = answer.functions.rows[row.function];
            this.frames.push({ context, activity, is_detail, place, parent, depth });
            this.deepest = Math.max(this.deepest, depth);
            if (!is_detail) this.deepestOwn = Math.max(this.deepestOwn, depth);
        }
        this.cells = new Uint32Array(this.lanes.length * this.width);
        this.lanes.forEach((lane, index) => {
            const runs = lane.runs.split(" ").map(Number);
            for (let i = 0, at = index * this.width; i < runs.length; at += runs[i], i += 2)
                this.cells.fill(runs[i + 1], at, at + runs[i]);
        });
    }

    /** Not rounded. @param {number} time */
    columnAt(time) {
        return ((time - this.span.from) / (this.span.to - this.span.from)) * this.width;
    }

    /** The numbers of a lane's frames in a span. @param {number} lane @param {Span} span */
    cellsIn(lane, span) {
        const first = clamp(Math.floor(this.columnAt(span.from)), 0, this.width - 1);
        const end = clamp(Math.ceil(this.columnAt(span.to)), first + 1, this.width);
        return {
            first,
            cells: this.cells.subarray(lane * this.width + first, lane * this.width + end),
        };
    }

    /** From the outermost frame. @param {number} lane @param {number} time */
    stackAt(lane, time) {
        return stackOf(this.frames[this.cellsIn(lane, { from: time, to: time }).cells[0]]);
    }

    /**
     * For each frame's number, the one that gives it its colour: the one at a depth, or else the
     * innermost, with what happens inside MPI and system libraries counted as the call.
     * @param {number | undefined} depth
     */
    framesAt(depth) {
        /** @type {Map<Frame | undefined, Frame | undefined>} */
        const shown = new Map();
        return this.frames.map((frame) => {
            const parent = frame?.parent;
            const folds = parent && (depth === undefined ? frame.is_detail : frame.depth > depth);
            shown.set(frame, folds ? shown.get(parent) : frame);
            return shown.get(frame);
        });
    }

    /** Each function's share of a span, the largest first. @param {(Frame | undefined)[]} shown @param {Span} span */
    profile(shown, span) {
        const counts = new Uint32Array(this.frames.length);
        this.lanes.forEach((_, lane) =>
            this.cellsIn(lane, span).cells.forEach((cell) => counts[cell]++),
        );
        /** @type {Map<string, {frame: Frame, heaviest: number, count: number}>} */
        const byName = new Map();
        let total = 0;
        shown.forEach((frame, number) => {
            if (!frame || !counts[number]) return;
            const entry = byName.get(frame.place.name) ?? { frame, heaviest: 0, count: 0 };
            if (counts[number] > entry.heaviest)
                Object.assign(entry, { frame, heaviest: counts[number] });
            entry.count += counts[number];
            total += counts[number];
            byName.set(frame.place.name, entry);
        });
        return [...byName.values()]
            .sort((a, b) => b.count - a.count)
            .map(({ frame, count }) => ({ frame, share: count / total }));
    }

    /** One pixel for each cell. @param {(string | undefined)[]} colors as "#rrggbb", by frame number */
    picture(colors) {
        const table = new DataView(new ArrayBuffer(4 * colors.length));
        colors.forEach((color, i) =>
            table.setUint32(4 * i, color ? parseInt(`${color.slice(1)}ff`, 16) : 0),
        );
        const pixelOf = new Uint32Array(table.buffer);
        const pixels = new Uint8ClampedArray(this.cells.map((cell) => pixelOf[cell]).buffer);
        const canvas = el("canvas", { width: this.width, height: this.lanes.length });
        canvas.getContext("2d")?.putImageData(new ImageData(pixels, this.width), 0, 0);
        return canvas;
    }
}

/** @param {Frame | undefined} innermost */
function stackOf(innermost) {
    const stack = [];
    for (let frame = innermost; frame; frame = frame.parent) stack.push(frame);
    return stack.reverse();
}

/** Each strong colour is used for one function only. When they run out, functions get pale ones. */
class FunctionColors {
    constructor() {
        /** @type {Map<string, string>} */
        this.byName = new Map();
        this.used = PALETTES.map(() => 0);
    }

    /** @param {Frame} frame */
    of({ place, activity }) {
        return this.byName.get(place.name) ?? paleColor(place.name, activity);
    }

    /** @param {Frame} frame */
    assign({ place, activity }) {
        const color = PALETTES[activity][this.used[activity]];
        if (!color || this.byName.has(place.name)) return;
        this.byName.set(place.name, color);
        this.used[activity]++;
    }
}
