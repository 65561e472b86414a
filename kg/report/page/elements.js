// The page's data, and DOM and formatting helpers.
const data = JSON.parse(document.getElementById("data").textContent);
const LINK_PATTERNS = [
  [/^(HGNC:\d+)$/, "https://www.genenames.org/data/gene-symbol-report/#!/hgnc_id/"],
  [/^O?MIM:(\d+)$/, "https://omim.org/entry/"],
  [/^(HP:\d+)$/, "https://hpo.jax.org/browse/term/"],
  [/^(?:ORPHA|Orphanet):(\d+)$/, "https://www.orpha.net/en/disease/detail/"],
  [/^(MONDO:\d+)$/, "https://monarchinitiative.org/"],
  [/^(?:NCBIGene:|Gene::)(\d+)$/, "https://www.ncbi.nlm.nih.gov/gene/"],
];

// Strings become text nodes, so names from a user's file are never parsed as markup.
function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createLink(id, type) {
  const [pattern, baseUrl] = LINK_PATTERNS.find(([candidate]) => candidate.test(id)) ?? [];
  const searchUrl = type === "gene" && "https://www.genenames.org/tools/search/#!/?query=" + encodeURIComponent(id);
  const href = pattern ? baseUrl + id.match(pattern)[1] : searchUrl;
  return href ? createElement("a", { href, target: "_blank", rel: "noreferrer" }, id) : id;
}

function formatPercent(share) {
  return share < 0.005 ? "<1%" : Math.round(100 * share) + "%";
}

function formatSignificant(value) {
  return value && Math.abs(value) < 0.0001 ? value.toExponential(2) : value.toPrecision(3);
}
