/* The top functions, the changes of a diff, the histograms and the recording's facts. */
/* global Layer, byId, element, formatNumber, formatPercent, formatMicroseconds */
/* exported TopTable, showChanges, showHistograms, showFacts */

const FUNCTIONS_AT_FIRST = 25;
const FUNCTIONS_AT_A_CLICK = 100;

function cell(tag, className, ...content) {
  return element(tag, { className }, ...content);
}

function functionCells(name, module, onPick) {
  const button = element("button", { className: "name", title: name }, name);
  button.onclick = () => onPick(name);
  return [cell("td", "", button), element("td", { className: "faint", title: module }, module)];
}

function functionHeadings() {
  return [cell("th", "", "Function"), cell("th", "module", "Module")];
}

class TopTable {
  constructor(profile, onPick) {
    Object.assign(this, { profile, onPick, order: "self", limit: FUNCTIONS_AT_FIRST });
    this.headings = { self: this.heading("self", "Self"), total: this.heading("total", "Total") };
    this.body = element("tbody");
    byId("top").append(element("thead", {}, element("tr", {},
      this.headings.self, cell("th", "number", "%"), this.headings.total, cell("th", "number", "%"),
      ...functionHeadings())), this.body);
    byId("more-functions").onclick = () => {
      this.limit += FUNCTIONS_AT_A_CLICK;
      this.draw();
    };
  }

  heading(order, title) {
    const onclick = () => {
      this.order = order;
      this.draw();
    };
    return cell("th", "number", element("button", { className: "name", onclick }, title));
  }

  show(weights) {
    const { functionNames, stackFunctions, isOutermost } = this.profile;
    const rows = functionNames.map((name, func) => ({ name, func, self: 0, total: 0 }));
    for (let stack = 1; stack < stackFunctions.length; stack++) {
      const row = rows[stackFunctions[stack]];
      row.self += weights.self[stack];
      if (isOutermost[stack]) row.total += weights.total[stack];
    }
    this.rows = rows.filter(row => row.total > 0);
    this.whole = weights.total[0];
    this.draw();
  }

  draw() {
    const { order, rows, limit } = this;
    rows.sort((a, b) => b[order] - a[order] || b.total - a.total);
    for (const [name, heading] of Object.entries(this.headings)) {
      heading.ariaSort = name === order ? "descending" : null;
    }
    this.body.replaceChildren(...rows.slice(0, limit).map(row => element("tr", {},
      ...this.weightCells(row.self), ...this.weightCells(row.total),
      ...functionCells(row.name, this.profile.moduleOf(row.func).name, this.onPick))));
    byId("more-functions").hidden = rows.length <= limit;
    byId("more-functions").textContent = `Show more functions (${rows.length - limit} left)`;
  }

  weightCells(weight) {
    const percent = formatPercent(weight, this.whole);
    const share = cell("td", "number share", percent);
    share.style.setProperty("--share", percent);
    return [cell("td", "number", this.profile.formatWeight(weight)), share];
  }
}

function showChanges(profile, onPick) {
  const suffix = profile.weightNs ? "ms" : "count";
  const format = value => profile.weightNs ? formatMicroseconds(value * 1e3) : formatNumber(value);
  const rows = profile.diff.changes.map(change => {
    const delta = change[`delta_${suffix}`];
    const isSignificant = change.significant === "yes";
    return element("tr", { className: isSignificant ? "" : "faint" },
      cell("td", "number", format(change[`base_${suffix}`])),
      cell("td", "number", format(change[`new_${suffix}`])),
      cell("td", "number", (delta > 0 ? "+" : "") + format(delta)),
      cell("td", "number", isSignificant ? element("strong", {}, delta > 0 ? "slower" : "faster") :
        "noise"),
      ...functionCells(change.function, change.module, onPick));
  });
  const titles = ["Base", "New", "Change", "Verdict"].map(title => cell("th", "number", title));
  byId("changes").append(element("thead", {}, element("tr", {}, ...titles, ...functionHeadings())),
    element("tbody", {}, ...rows));
  byId("changes-section").hidden = false;
}

function histogramKinds(profile) {
  const { slotMhz } = profile;
  const waits = {
    note: "Waits, by their length",
    label: key => [Math.floor(2 ** (key - 1)), 2 ** key].map(formatMicroseconds).join(" – "),
    format: formatNumber,
  };
  return [
    {
      layer: Layer.clock, title: "CPU frequency", note: profile.clockOrigin, state: "running",
      label: key => key ? `${(key - 1) * slotMhz} – ${key * slotMhz} MHz` : "unknown",
      format: weight => profile.formatWeight(weight, profile.weightNs > 0),
    },
    { layer: Layer.blockedLengths, title: "Blocked", state: "blocked", ...waits },
    { layer: Layer.runnableLengths, title: "Waiting for a CPU", state: "runnable", ...waits },
  ];
}

function makeHistogram(profile, selection, kind) {
  const counts = new Map();
  profile.forEachCell([kind.layer], selection,
    (key, weight) => counts.set(key, (counts.get(key) || 0) + weight));
  const largest = Math.max(...counts.values());
  const bars = [...counts].sort(([a], [b]) => a - b).flatMap(([key, count]) => {
    const bar = element("div");
    bar.style.width = `${100 * count / largest}%`;
    return [cell("span", "faint", kind.label(key)), bar, element("span", {}, kind.format(count))];
  });
  return element("section", {},
    cell("div", "bar", element("h2", {}, kind.title), cell("span", "faint", kind.note)),
    bars.length ? cell("div", `histogram ${kind.state}`, ...bars) :
      cell("p", "faint", "Nothing in the selection."));
}

function showHistograms(profile, selection) {
  byId("histograms").replaceChildren(...histogramKinds(profile)
    .filter(kind => profile.layers.has(kind.layer))
    .map(kind => makeHistogram(profile, selection, kind)));
}

/* What rep says on standard error, where the page's reader doesn't see it. */
function cautionsFor({ fact, isFiltered }) {
  return [
    [isFiltered, "This page has only the samples that matched the filters given to rep."],
    [fact.get("recordings") > 1, `${fact.get("recordings")} recordings follow one another here.`],
    [fact.get("finished") === "no", "The trace is unfinished, and is shown as far as it goes."],
    [fact.get("damaged") === "yes", "A trace is damaged, and parts of it are missing."],
    [fact.get("throttled") > 0, "The kernel throttled sampling, so samples are missing."],
    [fact.get("lost_records") > 0, "Records were lost, so some stacks and waits may be missing."],
    [fact.has("cpufreq_mismatch"), "Frequencies are the requested ones, and the measured clock " +
      `differed in ${fact.get("cpufreq_mismatch")}.`],
    [fact.get("gaps_s") > 0, `Nothing was recorded during ${fact.get("gaps_s")} s.`],
  ].filter(([applies]) => applies).map(([, text]) => text);
}

function showFacts(profile) {
  const { facts, fact, foldedShare } = profile;
  const findings = [...cautionsFor(profile), ...profile.findings];
  document.title = byId("title").textContent = fact.get("target") || "Recording";
  byId("subtitle").textContent = [
    `${fact.get("duration_s").toFixed(2)} s from ${fact.get("start_time")}`,
    `${formatNumber(fact.get("samples"))} samples of ${fact.get("event")}`,
    fact.get("cpu_model"),
    `Linux ${fact.get("kernel")}`,
  ].join(" · ");
  byId("findings").append(...findings.map(finding => element("li", {}, finding)));
  byId("facts").append(...facts.flatMap(({ key, value }) =>
    [element("dt", {}, key), element("dd", {}, value)]));
  byId("folded").hidden = !foldedShare;
  byId("folded").textContent = "To keep this page small, the rarest stacks " +
    `(${formatPercent(foldedShare, 1)} of the weight) have [rare callers] in place of their ` +
    "inner callers. Self times are exact; totals may be too low. rep --stacks has them all.";
}
