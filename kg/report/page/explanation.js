// The explanation panel of the selected node, and its highlighting in the network plot.
const MAX_VISIBLE_BARS = 5;
const REASON_HEADINGS = {
  disease: "Contribution by disease",
  match: "Matching features",
  unexplained: "Unexplained features",
  excluded: "Excluded features that the disease has",
  "check next": "Typical features to check next",
  reason: "Contribution by score component",
  source: "Contribution by data source",
  annotation: "Shared annotations",
  "known gene": "Similar known genes",
  "similar gene": "Similar genes on other chromosomes",
};
const panel = document.getElementById("panel");
let previousFocus = null;

function renderBar([name, share]) {
  const label = createElement("span", {}, name);
  if (share === null) return createElement("div", {}, label);
  const fill = createElement("i");
  Object.assign(fill.style, { width: 100 * share + "%", background: data.colours[name] ?? "#1c2430" });
  return createElement("div", { className: "bar" }, label, fill, createElement("span", {}, formatPercent(share)));
}

function renderBarChart(title, shares) {
  if (!shares.length) return [];
  const heading = createElement("h4", {}, title);
  if (shares.length <= MAX_VISIBLE_BARS + 1) return [heading, ...shares.map(renderBar)];
  const hidden = shares.slice(MAX_VISIBLE_BARS);
  const total = hidden.reduce((sum, [, share]) => sum + share, 0);
  const summary = createElement("summary", {}, `${hidden.length} others` + (total ? `, ${formatPercent(total)}` : ""));
  const details = createElement("details", {}, summary, ...hidden.map(renderBar));
  return [heading, ...shares.slice(0, MAX_VISIBLE_BARS).map(renderBar), details];
}

function renderPath(path) {
  const steps = path.steps.flatMap((step) => {
    const layers = Object.entries(step.layers);
    const text = layers.map(([name, weight]) => `${name} ${+weight.toPrecision(2)}`).join(" + ");
    const edge = createElement("small", {}, text);
    edge.style.borderColor = data.colours[layers[0][0]];
    return [" ", edge, " ", step.label];
  });
  const share = createElement("b", {}, formatPercent(path.share));
  return createElement("div", { className: "path" }, createElement("span", {}, path.start, ...steps), share);
}

function renderReasons(reasons) {
  return Object.entries(REASON_HEADINGS).flatMap(([part, title]) => {
    const shares = reasons
      .filter(([reasonPart]) => reasonPart === part)
      .map(([, name, share, frequency]) => [frequency ? `${name}: in ${formatPercent(frequency)}` : name, share]);
    return renderBarChart(title, shares);
  });
}

function highlightPaths(node, steps) {
  data.edges.forEach(([source, target, layer], index) => {
    const isEndpoint = (candidate) => candidate === source || candidate === target;
    const usesEdge = (step) => layer in step.layers && isEndpoint(step.source) && isEndpoint(step.target);
    const isHighlighted = steps.length ? steps.some(usesEdge) : isEndpoint(node);
    document.getElementById(`edge-${index}`)?.setAttribute("class", isHighlighted ? "highlighted" : "dimmed");
  });
  for (const plottedNode of data.plottedNodes) {
    document.getElementById(`node-${plottedNode}`).classList.toggle("selected", plottedNode === node);
  }
}

function renderExplanation(node) {
  const { label, verdict, seeds, layers, paths, reasons } = data.explanations[node];
  document.getElementById("explanation").replaceChildren(
    createElement("h3", {}, label),
    createElement("p", {}, verdict),
    ...renderBarChart("Contribution by seed", seeds),
    ...renderBarChart("Contribution by layer of the last edge", layers),
    ...(paths.length ? [createElement("h4", {}, "Paths with the largest contribution"), ...paths.map(renderPath)] : []),
    ...renderReasons(reasons),
  );
  highlightPaths(node, paths.flatMap((path) => path.steps));
}

// On a narrow screen the panel overlays the bottom of the viewport. On a wide one it is beside the tables.
function selectNode(node) {
  renderExplanation(node);
  previousFocus = document.activeElement;
  panel.classList.add("open");
  panel.scrollTop = 0;
  panel.scrollIntoView({ block: "nearest" });
}

function closePanel() {
  if (panel.contains(document.activeElement)) previousFocus?.focus();
  panel.classList.remove("open");
}

function addNodeListeners(node) {
  const [marker, label] = ["node", "label"].map((prefix) => document.getElementById(`${prefix}-${node}`));
  for (const element of [marker, label]) {
    const title = document.createElementNS("http://www.w3.org/2000/svg", "title");
    title.textContent = data.explanations[node].label;
    element.prepend(title);
    element.addEventListener("click", () => selectNode(node));
  }
  marker.setAttribute("role", "button");
  marker.tabIndex = 0;
  marker.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    selectNode(node);
  });
}

data.plottedNodes.forEach(addNodeListeners);
for (const button of document.querySelectorAll(".top-node")) {
  button.addEventListener("click", () => selectNode(+button.dataset.node));
}
document.getElementById("close").addEventListener("click", closePanel);
document.addEventListener("keydown", (event) => event.key === "Escape" && closePanel());
if (data.initialNode !== null) renderExplanation(data.initialNode);
