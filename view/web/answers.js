// Where the page's numbers come from: the server, or the answers that a snapshot carries.

/**
 * @typedef {"text" | "integer" | "count" | "seconds" | "bytes" | "fraction" | "number"} CellType
 * @typedef {{name: string, title: string, type: CellType, whole: number, internal: boolean}} Column
 * @typedef {Record<string, any>} Row by its columns' names
 * @typedef {{title: string, style: string, note: string, columns: Column[], rows: Row[]}} Table
 * @typedef {Record<string, Table>} Answer
 * @typedef {Record<string, string | number | undefined>} Query
 */

const MODE = document.documentElement.dataset.mode;
const IS_LIVE = MODE !== "snapshot";

/** A snapshot has one answer for all queries that agree in these. See put_key in page/embed.c. */
const KEY_PARAMETERS = ["view", "tree", "over", "metric", "file", "ranks", "threads"];

/** Leaves out what is not set. @param {Query} query */
function queryString(query) {
    const given = Object.entries(query).filter(([, value]) => value || value === 0);
    return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

/** @param {Query} query */
function keyOf(query) {
    return queryString(Object.fromEntries(KEY_PARAMETERS.map((name) => [name, query[name]])));
}

/** @type {Map<string, {query: Query, element: HTMLElement, answer?: Promise<Answer>}>} */
const embedded = new Map();

function findEmbeddedAnswers() {
    for (const element of document.querySelectorAll("script")) {
        const query = Object.fromEntries(new URLSearchParams(element.dataset.query));
        if (query.view) embedded.set(keyOf(query), { query, element });
    }
}

/** @param {Query} query */
function canAsk(query) {
    return IS_LIVE || embedded.has(keyOf(query));
}

/** Turns the rows from arrays into objects. @param {Response} response @returns {Promise<Answer>} */
async function readAnswer(response) {
    if (!response.ok) throw new Error(await response.text());
    /** @type {Answer} */
    const answer = await response.json();
    for (const table of Object.values(answer))
        table.rows = table.rows.map((cells) => {
            /** @type {Row} */
            const row = {};
            table.columns.forEach((column, i) => (row[column.name] = cells[i]));
            return row;
        });
    return answer;
}

/** @param {string} base64 */
function unpackAnswer(base64) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return readAnswer(new Response(stream));
}

let pendingAnswers = 0;

/** By result, the version that the page shows. @type {Map<string, string | null>} */
const versions = new Map();

/**
 * The page's numbers for contexts and ranks mean something else in another version.
 * @param {string} result @param {Query} query @param {Response} response
 */
function checkVersion(result, query, response) {
    const version = response.headers.get("Result-Version");
    if (query.view === "about" || !versions.has(result)) versions.set(result, version);
    if (versions.get(result) !== version)
        throw new Error("This result has changed since the page was loaded. Reload the page.");
}

/** @param {Query} query @returns {Promise<Answer>} */
async function fetchAnswer(query) {
    if (IS_LIVE) {
        const result = state.result ?? "";
        const address = `answer?${queryString({ ...query, result })}`;
        const response = await fetch(address).catch(() => {
            throw new Error("The server does not answer. Has it, or ssh, ended?");
        });
        if (response.ok) checkVersion(result, query, response);
        return readAnswer(response);
    }
    const entry = embedded.get(keyOf(query));
    if (!entry) throw notInSnapshot();
    return (entry.answer ??= unpackAnswer(entry.element.textContent ?? ""));
}

/** What is returned may be shared, and must not be changed. @param {Query} query */
async function ask(query) {
    document.body.ariaBusy = String(++pendingAnswers > 0);
    try {
        return await fetchAnswer(query);
    } finally {
        document.body.ariaBusy = String(--pendingAnswers > 0);
    }
}

function notInSnapshot() {
    return new Error("This page had no room for that. The command “profile-hpc view” shows it.");
}

/**
 * Asks one question at a time, so that a held key does not bury the server. Only the latest is
 * answered; the promises of the others never settle.
 */
function latestOnly() {
    let latest = 0;
    /** @type {Promise<unknown>} */
    let turn = Promise.resolve();
    /** @param {Query} query @returns {Promise<Answer>} */
    return (query) =>
        new Promise((resolve, reject) => {
            const mine = ++latest;
            turn = turn.then(
                () =>
                    mine === latest &&
                    ask(query).then(
                        (answer) => mine === latest && resolve(answer),
                        (error) => mine === latest && reject(error),
                    ),
            );
        });
}
