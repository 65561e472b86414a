// The ranking tables, with search, sorting, pagination and CSV export.
const PAGE_SIZE = 20;
const ROUNDED_COLUMNS = ["score", "p-value", "q-value"];
const DESCENDING_COLUMNS = ["score", "neighbours"];

function downloadCsv(name, columns, rows) {
  // Escape a leading formula character, to prevent CSV injection.
  const quoteText = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const formatField = (value) => (typeof value === "string" ? quoteText(value) : (value ?? ""));
  const text = [columns, ...rows.map((row) => columns.map((column) => row[column]))]
    .map((values) => values.map(formatField).join(","))
    .join("\r\n");
  const href = URL.createObjectURL(new Blob(["\ufeff" + text], { type: "text/csv" }));
  createElement("a", { href, download: `${name}.csv` }).click();
}

function formatCell(value, column, type) {
  if (value === null) return column === "rank" ? "seed" : "";
  if (column === "id") return createLink(value, type);
  if (typeof value === "string") return value;
  return ROUNDED_COLUMNS.includes(column) ? formatSignificant(value) : value.toLocaleString("en");
}

// Seeds appear only in search results. An exact match comes first.
function searchRows(rows, query, column, isAscending) {
  const listNames = (row) => [row.id, row.name, row.locus].map((name) => (name ?? "").toLowerCase());
  const isExact = (row) => query !== "" && listNames(row).includes(query);
  const compareValues = (a, b) => (a === null) - (b === null) || (isAscending ? 1 : -1) * (a < b ? -1 : a > b ? 1 : 0);
  return rows
    .filter((row) => (query ? listNames(row).some((name) => name.includes(query)) : row.rank !== null))
    .sort((a, b) => isExact(b) - isExact(a) || compareValues(a[column], b[column]));
}

function renderRankingTable({ type, title, columns, nodes, rows: records }) {
  const toObject = (record) => Object.fromEntries(columns.map((name, index) => [name, record[index]]));
  const rows = records.map((record, index) => ({ node: nodes[index], ...toObject(record) }));
  const rankedRows = rows.filter((row) => row.rank !== null);
  const numericColumns = columns.filter((column) => rows.some((row) => typeof row[column] === "number"));
  let [matches, offset, sortColumn, isAscending] = [rankedRows, 0, "rank", true];

  const createButton = (text, onclick) => createElement("button", { onclick }, text);
  const [body, status] = [createElement("tbody"), createElement("span", { ariaLive: "polite" })];
  const previousButton = createButton("Previous", () => renderPage(offset - PAGE_SIZE));
  const nextButton = createButton("Next", () => renderPage(offset + PAGE_SIZE));
  const exportButton = createButton("CSV of all", () => downloadCsv(title, columns, rankedRows));
  const searchInput = createElement("input", { type: "search", placeholder: "Search", ariaLabel: `Search the ${title}` });
  const headers = columns.map((name) => createCell("th", name, createButton(name, () => sortByColumn(name))));

  function createCell(tag, column, content, value) {
    const className = numericColumns.includes(column) ? "number" : value?.length > 30 ? "long" : "";
    return createElement(tag, { className }, content);
  }

  function sortByColumn(column) {
    isAscending = column === sortColumn ? !isAscending : !DESCENDING_COLUMNS.includes(column);
    sortColumn = column;
    updateMatches();
  }

  function updateMatches() {
    matches = searchRows(rows, searchInput.value.trim().toLowerCase(), sortColumn, isAscending);
    const direction = isAscending ? "ascending" : "descending";
    headers.forEach((header, index) => (header.ariaSort = columns[index] === sortColumn ? direction : null));
    renderPage(0);
  }

  function renderRow(row) {
    const properties = { ariaLabel: `Explain ${row.name ?? row.id}`, onclick: () => selectNode(row.node) };
    const button = row.node in data.explanations ? createElement("button", properties, "why?") : "";
    const cells = columns.map((column) => createCell("td", column, formatCell(row[column], column, type), row[column]));
    return createElement("tr", {}, createElement("th", { className: "explain" }, button), ...cells);
  }

  // The status includes the query, because a printed page has no search input.
  function renderPage(newOffset) {
    offset = newOffset;
    body.replaceChildren(...matches.slice(offset, offset + PAGE_SIZE).map(renderRow));
    const query = searchInput.value.trim();
    const range = `${offset + 1}–${Math.min(offset + PAGE_SIZE, matches.length)} of ${matches.length.toLocaleString("en")}`;
    status.textContent = matches.length ? range + (query && ` that match “${query}”`) : `No match for “${query}”`;
    previousButton.disabled = offset === 0;
    nextButton.disabled = offset + PAGE_SIZE >= matches.length;
  }

  searchInput.oninput = updateMatches;
  updateMatches();
  const head = createElement("thead", {}, createElement("tr", {}, createElement("th"), ...headers));
  return createElement(
    "div",
    { id: `table-${type}` },
    createElement("div", { className: "tools" }, createElement("h3", {}, title), searchInput, exportButton),
    createElement("div", { className: "scroll" }, createElement("table", {}, head, body)),
    createElement("div", { className: "pager" }, status, previousButton, nextButton),
  );
}

document.getElementById("rankings").append(...data.tables.map(renderRankingTable));
