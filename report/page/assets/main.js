/* Holds the selection, and has every part follow it. */
/* global Layer, Timeline, Curves, Flame, TopTable, loadProfile, showChanges, showHistograms,
   showFacts, byId, element, formatPercent */

const SHOWS = [
  { title: "On CPU", layers: [Layer.running] },
  { title: "Off CPU", layers: [Layer.blocked, Layer.runnable] },
  { title: "Wall clock", layers: [Layer.running, Layer.blocked, Layer.runnable] },
];
const WALL = 2;

/* What is not a regular expression, such as `operator[`, is looked for as it stands. */
function matcherFor(text) {
  const plain = name => name.toLowerCase().includes(text.toLowerCase());
  try {
    const pattern = new RegExp(text, "i");
    return name => pattern.test(name) || plain(name);
  } catch (error) {
    return plain;
  }
}

class Page {
  constructor(profile) {
    this.profile = profile;
    // `from` and `to` are slices, and `to` is excluded. No thread chosen means all of them.
    this.selection = { from: 0, to: profile.sliceCount, threads: new Set() };
    this.timeline = new Timeline(profile, this.selection, () => this.refilter());
    this.curves = new Curves(profile);
    this.flame = new Flame(profile);
    this.top = new TopTable(profile, name => this.pick(name));
    showFacts(profile);
    if (profile.diff) {
      byId("verdict").hidden = false;
      byId("verdict").textContent = `Compared with ${profile.diff.baseName}. ` +
        profile.diff.verdict;
      showChanges(profile, name => this.pick(name));
    }
    byId("flame-section").hidden = byId("top-section").hidden = !profile.functionNames.length;
    this.offerShows();
    this.listen();
    this.drawLanes();
    this.refilter();
  }

  offerShows() {
    const { profile } = this;
    const hasWaits = profile.layers.has(Layer.blocked) || profile.layers.has(Layer.runnable);
    const buttons = SHOWS.map(({ title }) => element("button", {}, title));
    const choose = chosen => {
      this.selection.layers = SHOWS[chosen].layers;
      profile.showsTime = profile.weightNs > 0 || !SHOWS[chosen].layers.includes(Layer.running);
      buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    };
    buttons.forEach((button, index) => (button.onclick = () => {
      choose(index);
      this.refilter();
    }));
    // Events and microseconds can't be added up.
    buttons[WALL].hidden = !profile.weightNs;
    choose(buttons[profile.firstShown].hidden ? 0 : profile.firstShown);
    byId("shows").append(...buttons);
    byId("states").hidden = !hasWaits;
    // The base of a diff was read for one kind of time only.
    byId("shows").hidden = !hasWaits || Boolean(profile.diff);
  }

  listen() {
    byId("from").onchange = byId("to").onchange = () => this.takeTypedRange();
    byId("reset").onclick = () => this.clearSelection();
    byId("search").oninput = () => this.search();
    byId("theme").addEventListener("click", () => this.drawLanes());
    addEventListener("resize", () => {
      this.drawLanes();
      this.flame.draw();
    });
    addEventListener("keydown", event => {
      const action = {
        "/": () => byId("search").select(),
        i: () => this.flame.invert(),
        Escape: () => this.clearSelection(),
      }[event.key];
      if (!action || event.target.matches("input") || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    });
  }

  drawLanes() {
    this.timeline.draw();
    this.curves.draw();
  }

  takeTypedRange() {
    const { profile, selection } = this;
    const slice = (id, otherwise) => byId(id).value === "" ? otherwise :
      Math.round(profile.sliceAt(byId(id).valueAsNumber));
    selection.from = Math.min(Math.max(slice("from", 0), 0), profile.sliceCount - 1);
    selection.to = Math.min(Math.max(slice("to", Infinity), selection.from + 1),
      profile.sliceCount);
    this.refilter();
  }

  clearSelection() {
    Object.assign(this.selection, { from: 0, to: this.profile.sliceCount });
    this.selection.threads.clear();
    this.refilter();
  }

  /* The base has no timeline. Against a part of the new trace, it is scaled: shares compare. */
  weighBase(isPart) {
    if (!this.profile.diff) return null;
    const { baseWeights } = this.profile.diff;
    const scale = isPart ? this.weights.total[0] / baseWeights.reduce((a, b) => a + b) :
      this.profile.sampleScale;
    return this.profile.withTotals(Float64Array.from(baseWeights, weight => weight * scale));
  }

  refilter() {
    const { profile, selection } = this;
    const { from, to, threads } = selection;
    const isPart = to - from < profile.sliceCount || threads.size > 0;
    this.weights = profile.weigh(selection);
    byId("from").value = profile.secondsAt(from);
    byId("to").value = profile.secondsAt(to);
    byId("reset").disabled = !isPart;
    byId("selected").textContent = profile.formatWeightWithUnit(this.weights.total[0]) + " in " +
      (threads.size ? `${threads.size} thread${threads.size > 1 ? "s" : ""}` : "all threads") +
      (isPart && profile.diff ? "; colours compare its shares with the whole base" : "");
    this.timeline.showSelection();
    this.curves.showSelection(selection);
    this.flame.show(this.weights, this.weighBase(isPart));
    this.top.show(this.weights);
    showHistograms(profile, selection);
    this.search();
  }

  pick(name) {
    byId("search").value = `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
    this.search();
    byId("flame-section").scrollIntoView({ block: "nearest" });
  }

  search() {
    const { functionNames, stackFunctions, parents } = this.profile;
    const text = byId("search").value.trim();
    const matches = text ? functionNames.map(matcherFor(text)) : null;
    const isUnderMatch = new Uint8Array(parents.length);
    let weight = 0;
    for (let stack = 1; matches && stack < parents.length; stack++) {
      isUnderMatch[stack] = isUnderMatch[parents[stack]] || matches[stackFunctions[stack]];
      if (isUnderMatch[stack]) weight += this.weights.self[stack];
    }
    byId("matched").textContent = text && `${formatPercent(weight, this.weights.total[0])} matched`;
    this.flame.highlight(matches);
  }
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  byId("theme").setAttribute("aria-pressed", isDark);
  byId("theme").onclick = () => setTheme(!isDark);
}

addEventListener("DOMContentLoaded", async () => {
  setTheme(matchMedia("(prefers-color-scheme: dark)").matches);
  byId("subtitle").textContent = "Loading…";
  try {
    const profile = await loadProfile(byId("data").textContent);
    document.querySelector("main").hidden = false;
    new Page(profile);
    document.body.dataset.state = "ready";
  } catch (error) {
    byId("subtitle").textContent = "This page cannot be shown: the file is incomplete, or the " +
      `browser is from before 2023 (${error.message}).`;
    document.body.dataset.state = "failed";
  }
});
