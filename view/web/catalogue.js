// The results beneath a directory, and a way to add an archive to them.

/** @param {Iterable<File>} files @param {HTMLElement} status */
async function uploadArchives(files, status) {
    for (const file of files) {
        status.textContent = `Sending ${file.name}…`;
        const address = `upload?${queryString({ name: file.name, size: String(file.size) })}`;
        const trial = await fetch(address);
        const response = trial.ok ? await fetch(address, { method: "PUT", body: file }) : trial;
        if (!response.ok)
            return void (status.textContent = `${file.name}: ${await response.text()}`);
    }
    await showPage();
}

/** @returns {Promise<Page>} */
async function cataloguePage() {
    const { rows: table } = await ask({});
    const status = el(
        "span",
        { className: "note", role: "status" },
        `${countOf(table.rows.length, "result")} in ${table.title}`,
    );
    const picker = el("input", { type: "file", accept: ".zip", multiple: true, hidden: true });
    picker.onchange = () => uploadArchives([...(picker.files ?? [])], status);
    /** @param {Row} row */
    const address = (row) => addressOf("summary", { result: row.result, ranks: "", threads: "" });
    const page = tablePage(
        "catalogue",
        table,
        {
            order: "-start",
            cell: (row, column) =>
                column.name === "result"
                    ? el("span", "text", el("a", { href: address(row) }, row.result))
                    : undefined,
            onOpen: (row) => (location.hash = address(row)),
        },
        button("Add a snapshot", "Or drop one on this page", () => picker.click()),
        picker,
        status,
    );
    page.element.ondragover = (event) => event.preventDefault();
    page.element.ondrop = (event) => {
        event.preventDefault();
        uploadArchives([...(event.dataTransfer?.files ?? [])], status);
    };
    return page;
}
