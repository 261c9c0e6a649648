// As much of a tree as has been fetched.

/**
 * A row of the answer, with its place in the tree. `child_count` includes those not yet fetched.
 * @typedef {Row & {parent?: TreeNode, children: TreeNode[], child_count: number, open: boolean}} TreeNode
 */

/** During a search, only the children that lead to a match. @param {TreeNode} node */
function shownChildren(node) {
    return node.children.filter(
        (child) => !node.leads_to_match || child.matches || child.leads_to_match,
    );
}

class Tree {
    /** @param {string} view @param {Answer} answer */
    constructor(view, answer) {
        this.view = view;
        this.columns = answer.rows.columns;
        /** @type {TreeNode} */
        this.top = { id: "", depth: -1, children: [], child_count: 0, open: true };
        /** @type {Map<string, TreeNode>} */
        this.byId = new Map();
        this.merge(this.top, answer);
    }

    /** @param {string} view @param {Query} details */
    static async fetch(view, details) {
        return new Tree(view, await ask({ view, ...selection(), ...details }));
    }

    /** @param {TreeNode} under @param {Answer} answer of the rows beneath it */
    merge(under, answer) {
        const path = [under];
        under.child_count = answer.top.rows[0].left_out;
        for (const row of answer.rows.rows) {
            const parent = path[row.depth];
            let node = this.byId.get(row.id);
            if (!node) {
                node = {
                    ...row,
                    depth: parent.depth + 1,
                    parent,
                    children: [],
                    child_count: 0,
                    open: false,
                };
                this.byId.set(row.id, node);
                parent.children.push(node);
            }
            node.child_count = row.left_out;
            parent.child_count++;
            path[row.depth + 1] = node;
        }
    }

    /** @param {TreeNode} node */
    async fetchMore(node) {
        if (!IS_LIVE || node.children.length >= node.child_count) return;
        const limit = 1000 + 4 * node.children.length;
        this.merge(node, await ask({ view: this.view, ...selection(), under: node.id, limit }));
    }

    /** @param {TreeNode} node */
    async open(node) {
        const fetched = node.children.length;
        if (fetched < Math.min(node.child_count, 20)) await this.fetchMore(node);
        node.open = node.child_count > 0;
    }

    /** Opens the way to a row, fetching what its id says is on the way. @param {string} id */
    async reveal(id) {
        const keys = id.split(".");
        for (let length = 1; length < keys.length; length++) {
            const ancestor = this.byId.get(keys.slice(0, length).join("."));
            if (ancestor) await this.open(ancestor);
        }
        const node = this.byId.get(id);
        for (let at = node?.parent; at; at = at.parent) at.open = true;
        return node;
    }

    /**
     * Opens the heaviest child for as long as it has a third of its parent, and is not the inside
     * of a call that waits.
     * @param {TreeNode} from @param {string} cost
     */
    async hotPath(from, cost) {
        for (let node = from; ;) {
            await this.open(node);
            const [heaviest] = [...node.children].sort((a, b) => b[cost] - a[cost]);
            if (!heaviest || (node !== from && heaviest[cost] < node[cost] / 3)) return node;
            node = heaviest;
            const waits = ["MPI", "I/O", "blocked"].includes(ACTIVITIES[node.activity]?.name);
            if (this.view === "top-down" && waits && node.activity !== from.activity) return node;
        }
    }

    /** Marks the rows that match, and opens the way to them. @param {string} text */
    search(text) {
        const wanted = text.toLowerCase();
        const nodes = [...this.byId.values()];
        for (const node of nodes) {
            const names = node.kind === "loop" ? [baseName(node.file), node.function] : [node.name];
            const counts = node.kind !== "line" && (this.view === "top-down" || node.depth === 0);
            node.matches = counts && names.some((name) => name.toLowerCase().includes(wanted));
        }
        for (const node of nodes.filter((each) => each.matches))
            for (let at = node.parent; at && !at.leads_to_match; at = at.parent)
                at.open = at.leads_to_match = true;
        this.top.leads_to_match = true;
    }

    /**
     * The rows to list, with one for the children of each that were not fetched.
     * @param {TreeNode} root @param {(a: Row, b: Row) => number} order @param {boolean} closedToo
     */
    list(root, order, closedToo = false) {
        /** @type {Row[]} */
        const rows = [];
        /** @type {Row[]} */
        const stack = [root];
        for (let node; (node = stack.pop());) {
            if (node !== this.top) rows.push(node);
            if (!node.children || !(node.open || closedToo)) continue;
            const missing = node.child_count - node.children.length;
            if (missing > 0 && !closedToo && !node.leads_to_match)
                stack.push({ missing, parent: node, depth: node.depth + 1 });
            for (const child of shownChildren(/** @type {TreeNode} */ (node))
                .sort(order)
                .reverse())
                stack.push(child);
        }
        return rows;
    }
}
