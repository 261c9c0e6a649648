// All the state of the page is in its URL, so that a view can be bookmarked.

/** @typedef {Record<string, string | undefined>} State */

/** @type {State} */
let state = {};

/** What carries over from one view to the next. */
const LASTING = ["result", "ranks", "threads", "metric", "derived", "over", "order", "theme"];

let readHash = "";

function readAddress() {
    readHash = location.hash;
    state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** @param {Query} changes */
function addressWith(changes) {
    return `#${queryString({ ...state, ...changes })}`;
}

/** @param {string} view @param {Query} details */
function addressOf(view, details = {}) {
    const lasting = Object.fromEntries(LASTING.map((name) => [name, state[name]]));
    return `#${queryString({ view, ...lasting, ...details })}`;
}

/** Shows another page, which Back leaves again. @param {Query} changes */
function go(changes) {
    location.hash = addressWith(changes);
}

// Browsers refuse to change the address many times a second.
const writeAddress = debounced(() => {
    if (location.hash === readHash) history.replaceState(null, "", addressWith({}));
    readHash = location.hash;
}, 150);

/** Records what the page has already done. @param {State} changes */
function remember(changes) {
    Object.assign(state, changes);
    writeAddress();
}

/** The part of the run that is chosen, for a query. */
function selection() {
    return { ranks: state.ranks, threads: state.threads, from: state.from, to: state.to };
}

/**
 * The result as the view "about" describes it.
 * @type {{run: Row, metrics: Row[], tabs: Row[]}}
 */
let about = { run: {}, metrics: [], tabs: [] };

/**
 * @typedef {Record<string, (event: KeyboardEvent) => unknown>} Keys
 * @typedef {{element: HTMLElement, keys?: Keys, shown?: () => unknown}} Page
 */
