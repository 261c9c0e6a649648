// A tree as a flame graph that hangs from its root.

const FLAME_ROW = 21;

class FlameGraph {
    /**
     * @param {Column} cost
     * @param {(node: TreeNode) => unknown} onSelect
     * @param {(node: TreeNode) => unknown} onZoom
     */
    constructor(cost, onSelect, onZoom) {
        this.cost = cost;
        /** @type {{node: TreeNode, left: number, width: number, level: number}[]} as shares of the width */
        this.boxes = [];
        /** @type {Row | undefined} */
        this.selected = undefined;
        this.drawing = new Drawing("Flame graph", (ctx, width) => this.draw(ctx, width));
        this.element = el("div", "flame", this.drawing.element);
        const { canvas } = this.drawing;
        canvas.onmousemove = (event) => showTooltip(event, ...this.tell(this.nodeAt(event)));
        canvas.onclick = (event) => {
            const node = this.nodeAt(event);
            if (node) (event.detail > 1 ? onZoom : onSelect)(node);
        };
    }

    /** @param {TreeNode} root */
    show(root) {
        const MAX_LEVELS = 400;
        const { name } = this.cost;
        const roots = root.parent ? [root] : shownChildren(root);
        const total = roots.reduce((sum, node) => sum + node[name], 0);
        const pending = [{ nodes: roots, left: 0, level: 0 }];
        this.boxes = [];
        for (let group; (group = pending.pop());) {
            let { left } = group;
            for (const node of [...group.nodes].sort((a, b) => b[name] - a[name])) {
                const width = node[name] / total;
                if (!(width > 0.0004)) break;
                this.boxes.push({ node, left, width, level: group.level });
                if (group.level < MAX_LEVELS)
                    pending.push({ nodes: shownChildren(node), left, level: group.level + 1 });
                left += width;
            }
        }
        const levels = this.boxes.reduce((most, box) => Math.max(most, box.level + 1), 1);
        this.drawing.element.style.height = `${levels * FLAME_ROW}px`;
        this.drawing.redraw();
    }

    /** @param {Row} node */
    select(node) {
        this.selected = node;
        this.drawing.redraw();
    }

    /** @param {MouseEvent} event */
    nodeAt(event) {
        const x = event.offsetX / this.drawing.element.clientWidth;
        const level = Math.floor(event.offsetY / FLAME_ROW);
        return this.boxes.find(
            (box) => box.level === level && box.left <= x && x < box.left + box.width,
        )?.node;
    }

    /** @param {TreeNode | undefined} node */
    tell(node) {
        if (!node) return [];
        const value = node[this.cost.name];
        return [
            el("b", "", labelOf(node)),
            `${inWords(value, this.cost.type)}, ${percent(value / this.cost.whole)}`,
        ];
    }

    /** @param {CanvasRenderingContext2D} ctx @param {number} fullWidth */
    draw(ctx, fullWidth) {
        ctx.font = `12px ${cssValue("--font")}`;
        ctx.strokeStyle = cssValue("--text");
        ctx.lineWidth = 2;
        for (const { node, left, width, level } of this.boxes) {
            const [x, y, room] = [left * fullWidth, level * FLAME_ROW, width * fullWidth];
            const isPart = node.kind === "loop" || node.kind === "line";
            const color =
                isPart && !node.activity ? "#dde9f3" : paleColor(node.name, node.activity);
            ctx.fillStyle = node.matches ? "#f0e442" : color;
            ctx.fillRect(x, y, Math.max(room - 1, 0.5), FLAME_ROW - 1);
            if (node === this.selected) ctx.strokeRect(x + 1, y + 1, room - 3, FLAME_ROW - 3);
            ctx.fillStyle = isPart ? "#44546a" : "#14202e";
            drawName(ctx, labelOf(node), x + 5, y + FLAME_ROW / 2, room - 10);
        }
    }
}
