// Numbers, names and colours as people see them.

/** @param {number} number */
function threeDigits(number) {
    const size = Math.abs(number);
    if (size && (size < 0.01 || size >= 1e6)) return number.toExponential(2);
    return number.toFixed(size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
}

/** @param {number} number @param {number} step @param {string[]} units */
function scaled(number, step, units) {
    let unit = 0;
    for (; number >= 999.5 && unit < units.length - 1; unit++) number /= step;
    return (unit ? threeDigits(number) : number.toFixed(0)) + units[unit];
}

/** @param {number} seconds */
function duration(seconds) {
    if (seconds === 0) return "0 s";
    if (seconds < 0.9995e-3) return `${threeDigits(seconds * 1e6)} µs`;
    if (seconds < 0.9995) return `${threeDigits(seconds * 1e3)} ms`;
    return seconds < 1e4 ? `${threeDigits(seconds)} s` : `${threeDigits(seconds / 3600)} h`;
}

/** Puts a no-break space between each number and its unit. @param {string} sentence */
function withUnitsKept(sentence) {
    return sentence.replace(/(\d) (?=[mu]?s\b)/g, "$1\u00a0");
}

/** @param {number} fraction */
function percent(fraction) {
    return `${(100 * fraction).toFixed(1)}%`;
}

/** @param {any} value @param {CellType} type @returns {string} */
function inWords(value, type) {
    if (type === "text") return value;
    if (!Number.isFinite(value)) return "";
    if (type === "seconds") return duration(value);
    if (type === "count") return scaled(value, 1000, ["", " k", " M", " G", " T", " P"]);
    if (type === "bytes")
        return scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
    if (type === "fraction") return percent(value);
    return type === "number" ? threeDigits(value) : String(value);
}

/** @param {number} count @param {string} noun */
function countOf(count, noun) {
    return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} path */
function baseName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {Row} row @returns {string} */
function labelOf(row) {
    return row.label || row.name || "";
}

/** A name with dimmed namespaces and arguments, which are cut first. @param {string} name */
function nameElement(name) {
    const [, ...parts] =
        /^(loop (?:at \S+ )?in )?(?:([^(]*::)?([^(:]+::))?([^(]*)(.*)$/s.exec(name.slice(0, 500)) ??
        [];
    const classes = ["own", "namespace", "scope", "own", "arguments"];
    return el("span", "name", ...parts.map((part, i) => part && el("span", classes[i], part)));
}

/** A path with dimmed folders, which are cut first. @param {string} path */
function pathElement(path) {
    const name = path.endsWith("/...") ? path : baseName(path) || path;
    const parts = [
        el("span", "namespace", path.slice(0, path.length - name.length)),
        el("span", "own", name),
    ];
    return el("span", { className: "text label", title: path }, el("span", "name", ...parts));
}

// The colours are Okabe and Ito's and Paul Tol's, which people with any common kind of colour
// blindness can tell apart. Warm ones are kept for MPI.

/** In the order of enum activity. */
const ACTIVITIES = [
    { name: "computation", color: "#0072b2", pale: ["#a9cdeb", "#bcd9f0", "#97c1e5", "#c9e1f3"] },
    { name: "MPI", color: "#e69f00", pale: ["#f8cf7d", "#f5c25c", "#fadb9e"] },
    { name: "OpenMP", color: "#cc79a7", pale: ["#e8bdd5", "#e0aac8"] },
    { name: "I/O", color: "#009e73", pale: ["#93dcc4", "#aee5d3"] },
    { name: "blocked", color: "#98a1ad", pale: ["#cfd4db"] },
    { name: "system", color: "#d55e00", pale: ["#f0b48a"] },
];

/** For functions on the timeline, by activity; the heaviest get the first. */
const PALETTES = [
    ["#0072b2", "#44aa99", "#332288", "#56b4e9", "#117733", "#aa4499", "#999933", "#882255"],
    ["#e69f00", "#d55e00", "#f0e442", "#a6611a", "#ee8866", "#ddcc77"],
    ["#cc79a7", "#e3a0c4"],
    ["#009e73", "#66d1b0"],
    ["#b8bec7", "#8a929e"],
];

/** @param {string} name @param {number} activity */
function paleColor(name, activity) {
    let hash = 0;
    for (const character of name.slice(0, 200)) hash = (hash * 31 + character.charCodeAt(0)) >>> 0;
    const shades = ACTIVITIES[activity].pale;
    return shades[hash % shades.length];
}
