// Elements, canvases and the tooltip. Text from a result only ever becomes a text node.
"use strict";

/** @typedef {Node | string | false | null | undefined} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, any>} properties its classes, or properties and ARIA attributes
 * @param {...Content} contents
 */
function el(tag, properties = "", ...contents) {
    const element = document.createElement(tag);
    const named = typeof properties === "string" ? { className: properties } : properties;
    for (const [name, value] of Object.entries(named)) {
        if (name.includes("-") || name === "role") element.setAttribute(name, String(value));
        else Object.assign(element, { [name]: value });
    }
    return fill(element, ...contents);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Content} contents
 */
function fill(parent, ...contents) {
    parent.replaceChildren(...contents.flatMap((content) => (content ? [content] : [])));
    return parent;
}

/** @param {string} label @param {string} title @param {() => unknown} action */
function button(label, title, action) {
    return el("button", { type: "button", title, onclick: action }, label);
}

/**
 * Buttons of which one is pressed.
 * @param {Record<string, string>} labels by value
 * @param {string} chosen
 * @param {(value: string) => unknown} onChoose
 */
function choices(labels, chosen, onChoose) {
    const group = el("span", { className: "choices", role: "group" });
    for (const [value, label] of Object.entries(labels)) {
        const choice = button(label, "", () => {
            for (const other of group.children) other.ariaPressed = String(other === choice);
            onChoose(value);
        });
        choice.ariaPressed = String(value === chosen);
        choice.value = value;
        group.append(choice);
    }
    return group;
}

/** @param {string} color */
function swatch(color) {
    return el("span", { className: "swatch", style: `background:${color}` });
}

/**
 * Two panes, and a border between them that can be dragged.
 * @param {HTMLElement} left @param {string} width of the right one @param {...Content} right
 */
function split(left, width, ...right) {
    const divider = el("div", "divider");
    const both = el(
        "div",
        { className: "split", style: `--side:${width}` },
        left,
        divider,
        el("div", "pane side", ...right),
    );
    divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
    divider.onpointermove = (event) => {
        if (divider.hasPointerCapture(event.pointerId))
            both.style.setProperty(
                "--side",
                `${clamp(innerWidth - event.clientX, 0, innerWidth - 400)}px`,
            );
    };
    return both;
}

/** @param {unknown} error */
function problem(error) {
    return el("p", { className: "empty", role: "status" }, /** @type {Error} */ (error).message);
}

/** @param {string} title @param {...Content} contents */
function showDialog(title, ...contents) {
    const close = button("Close", "", () => dialog.close());
    const dialog = el("dialog", { onclose: () => dialog.remove() }, el("h2", "", title));
    dialog.append(el("div", "", ...contents), close);
    document.body.append(dialog);
    dialog.showModal();
    return dialog;
}

/** @param {() => unknown} action @param {number} milliseconds of quiet to wait for */
function debounced(action, milliseconds) {
    let timer = 0;
    return () => {
        clearTimeout(timer);
        timer = setTimeout(action, milliseconds);
    };
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
    return Math.max(least, Math.min(most, value));
}

const tooltip = el("div", { className: "tooltip", hidden: true });

/** @param {MouseEvent} event @param {...Content} contents none hides it */
function showTooltip(event, ...contents) {
    tooltip.hidden = !fill(tooltip, ...contents).firstChild;
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const below = event.clientY + 16 + height < innerHeight;
    tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - width - 8)}px`;
    tooltip.style.top = `${below ? event.clientY + 16 : event.clientY - height - 8}px`;
}

/** A canvas that fills its element, and is drawn again when that or the theme changes. */
class Drawing {
    /**
     * @param {string} description for those who cannot see it
     * @param {(ctx: CanvasRenderingContext2D, width: number, height: number) => void} draw
     */
    constructor(description, draw) {
        this.draw = draw;
        this.canvas = el("canvas", { role: "img", "aria-label": description });
        this.canvas.onmouseleave = (event) => showTooltip(event);
        this.canvas.addEventListener("themechange", () => this.redraw());
        this.element = el("div", "drawing", this.canvas);
        new ResizeObserver(() => this.redraw()).observe(this.element);
    }

    redraw() {
        const { clientWidth: width, clientHeight: height } = this.element;
        const ctx = this.canvas.getContext("2d");
        if (!ctx || !width || !height) return;
        this.canvas.width = Math.round(width * devicePixelRatio);
        this.canvas.height = Math.round(height * devicePixelRatio);
        ctx.scale(devicePixelRatio, devicePixelRatio);
        ctx.font = `11px ${cssValue("--font")}`;
        ctx.textBaseline = "middle";
        ctx.imageSmoothingEnabled = false;
        this.draw(ctx, width, height);
    }
}

/** @param {string} name */
function cssValue(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * Writes as much of a name as fits; of a qualified one, the end.
 * @param {CanvasRenderingContext2D} ctx
 * @param {string} name @param {number} x @param {number} y @param {number} room
 */
function drawName(ctx, name, x, y, room) {
    if (room < 24) return;
    let text = name.slice(0, 300);
    while (ctx.measureText(text).width > room && /^[^(<]*?::/.test(text))
        text = text.slice(text.indexOf("::") + 2);
    const width = ctx.measureText(text).width;
    if (width > room) text = `${text.slice(0, Math.max((text.length * room) / width - 2, 1))}…`;
    ctx.fillText(text, x, y, room);
}
