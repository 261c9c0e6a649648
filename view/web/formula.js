// Derived columns: formulas over a table's columns, kept in the address as "NAME=FORMULA;...".

/** @typedef {(row: Row) => number} Formula */

/** @type {Map<string, (...values: number[]) => number>} */
const FUNCTIONS = new Map(
    Object.entries({ min: Math.min, max: Math.max, abs: Math.abs, sqrt: Math.sqrt, log: Math.log }),
);

/** @type {Record<string, (a: number, b: number) => number>} */
const OPERATORS = {
    "+": (a, b) => a + b,
    "-": (a, b) => a - b,
    "*": (a, b) => a * b,
    "/": (a, b) => a / b,
    "^": (a, b) => a ** b,
};

/** @param {Column} column */
function variableOf(column) {
    return column.name.replace(/\W/g, "_");
}

/** @param {Column[]} columns */
function numericColumns(columns) {
    return columns.filter((column) => column.title && column.type !== "text");
}

class FormulaParser {
    /** @param {string} text @param {Column[]} columns */
    constructor(text, columns) {
        this.tokens = [...(text.match(/(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\w+|\S/gi) ?? [])];
        this.columns = numericColumns(columns);
    }

    /** @param {string} symbols any one of them */
    take(symbols) {
        const next = this.tokens[0];
        return next?.length === 1 && symbols.includes(next) ? this.tokens.shift() : undefined;
    }

    /** @param {string} wanted @returns {never} */
    fail(wanted) {
        const found = this.tokens.length ? `“${this.tokens[0]}”` : "the end";
        throw new Error(`Expected ${wanted}, but found ${found}.`);
    }

    /** @returns {Formula} */
    whole() {
        const formula = this.sum();
        return this.tokens.length ? this.fail("an operator") : formula;
    }

    /** @param {string} symbols @param {() => Formula} operand */
    chain(symbols, operand) {
        let formula = operand();
        for (let symbol; (symbol = this.take(symbols));) {
            const [apply, left, right] = [OPERATORS[symbol], formula, operand()];
            formula = (row) => apply(left(row), right(row));
        }
        return formula;
    }

    /** @returns {Formula} */
    sum() {
        return this.chain("+-", () => this.chain("*/", () => this.power()));
    }

    /** @returns {Formula} */
    power() {
        if (this.take("-")) {
            const operand = this.power();
            return (row) => -operand(row);
        }
        const base = this.atom();
        const exponent = this.take("^") ? this.power() : () => 1;
        return (row) => OPERATORS["^"](base(row), exponent(row));
    }

    /**
     * @template Inner
     * @param {() => Inner} inner
     */
    bracketed(inner) {
        if (!this.take("(")) this.fail("“(”");
        const result = inner();
        return this.take(")") ? result : this.fail("“)”");
    }

    column() {
        const name = this.tokens[0]?.toLowerCase();
        const column = this.columns.find((each) => variableOf(each).toLowerCase() === name);
        if (!column) this.fail("a column or a number");
        this.tokens.shift();
        return column;
    }

    /** @returns {Formula[]} */
    list() {
        const first = this.sum();
        return this.take(",") ? [first, ...this.list()] : [first];
    }

    /** @returns {Formula} */
    atom() {
        const token = this.tokens[0] ?? "";
        const apply = FUNCTIONS.get(token);
        if (token === "(") return this.bracketed(() => this.sum());
        if (!apply && token !== "total" && !/^\.?\d/.test(token)) {
            const { name } = this.column();
            return (row) => row[name] ?? NaN;
        }
        this.tokens.shift();
        if (apply) {
            const operands = this.bracketed(() => this.list());
            return (row) => apply(...operands.map((operand) => operand(row)));
        }
        const value = token === "total" ? this.bracketed(() => this.column()).whole : Number(token);
        return () => value;
    }
}

function derivedDefinitions() {
    return (state.derived ?? "").split(";").filter(Boolean);
}

/** @typedef {Column & {longest?: number, formula?: Formula}} ShownColumn */

/** With the derived columns whose formulas fit them. @param {Column[]} columns */
function withDerived(columns) {
    /** @type {ShownColumn[]} */
    const all = [...columns];
    for (const definition of derivedDefinitions()) {
        const [name, text = ""] = definition.split("=");
        try {
            const formula = new FormulaParser(text, columns).whole();
            all.push({ name, title: name, type: "number", whole: 0, internal: false, formula });
        } catch {
            // The formula was written for another table's columns.
        }
    }
    return all;
}

/** @param {Row} row @param {ShownColumn} column */
function valueIn(row, column) {
    return column.formula ? column.formula(row) : row[column.name];
}

/** @param {Column[]} columns */
function editDerived(columns) {
    const name = el("input", { placeholder: "Name", required: true, pattern: "[^=;]+" });
    const text = el("input", { placeholder: "Formula", required: true, className: "formula" });
    const complaint = el("p", { className: "complaint", role: "alert" });
    /** @param {string[]} definitions */
    const change = (definitions) => {
        dialog.close();
        go({ derived: definitions.join(";") });
    };
    const form = el("form", "", name, text, el("button", "", "Add"));
    form.onsubmit = (event) => {
        event.preventDefault();
        try {
            new FormulaParser(text.value, columns).whole();
            change([...derivedDefinitions(), `${name.value}=${text.value}`]);
        } catch (error) {
            complaint.textContent = /** @type {Error} */ (error).message;
        }
    };
    const variables = numericColumns(columns).map((column) =>
        button(variableOf(column), column.title, () => (text.value += variableOf(column))),
    );
    const existing = derivedDefinitions().map((definition, index, all) =>
        button(`Remove ${definition}`, "", () => change(all.filter((_, i) => i !== index))),
    );
    const dialog = showDialog(
        "Derived column",
        form,
        complaint,
        el("p", "chips", ...variables),
        el("p", "note", "Use + - * / ^, min, max, abs, sqrt, log and total(column)."),
        el("p", "chips", ...existing),
    );
}
