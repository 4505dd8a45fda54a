/* A lane for each thread, the time axis, and choosing a range by dragging. */
/* global Layer, byId, element, cssColour, fitCanvas, formatNumber */
/* exported Timeline */

const THREADS_AT_FIRST = 8;
const THREADS_AT_A_CLICK = 100;
const STATES = ["running", "runnable", "blocked"];
const ALL_THREADS = -1;

class Timeline {
  constructor(profile, selection, onChange) {
    Object.assign(this, { profile, selection, onChange, lanes: [] });
    this.unshown = this.threadsBusiestFirst();
    if (this.unshown.length > 1) this.addLane(ALL_THREADS);
    this.addThreads(THREADS_AT_FIRST);
    byId("more-threads").onclick = () => {
      this.addThreads(THREADS_AT_A_CLICK);
      this.draw();
    };
    byId("timeline").onpointerdown = event => this.startDrag(event);
  }

  threadsBusiestFirst() {
    const { runTasks, runLayers, runWeights } = this.profile;
    const weights = new Map();
    runTasks.forEach((thread, run) => {
      // Waits count for a little, so that a hung thread comes before a brief one.
      const weight = runWeights[run] * ([1, 0.01, 0.01][runLayers[run]] || 0);
      weights.set(thread, (weights.get(thread) || 0) + weight);
    });
    return [...weights.keys()].sort((a, b) => weights.get(b) - weights.get(a));
  }

  addThreads(count) {
    this.unshown.splice(0, count).forEach(thread => this.addLane(thread));
    byId("more-threads").hidden = !this.unshown.length;
    byId("more-threads").textContent = `Show more threads (${this.unshown.length} left)`;
  }

  addLane(thread) {
    const isAll = thread === ALL_THREADS;
    const { name, tid } = isAll ? { name: "All threads", tid: "" } : this.profile.threads[thread];
    const label = element("button", { className: "name", title: `${name} ${tid}` },
      name, element("small", {}, tid));
    const canvas = element("canvas", { className: "track" });
    label.onclick = () => {
      const { threads } = this.selection;
      if (isAll) threads.clear();
      else if (!threads.delete(thread)) threads.add(thread);
      this.onChange();
    };
    byId("threads").append(element("div", { className: isAll ? "lane tall" : "lane" },
      label, canvas));
    this.lanes.push({ thread, label, canvas });
  }

  /* For each lane and state, the weight in each slice. Only threads' own lanes show waits. */
  sumLanes() {
    const { runTasks, runLayers, runFirsts, runReaches, runWeights, sliceCount } = this.profile;
    const sums = new Map(this.lanes.map(lane =>
      [lane.thread, STATES.map(() => new Float64Array(sliceCount))]));
    const spread = (lane, layer, run) => {
      const span = runReaches[run] + 1;
      for (let i = 0; lane && i < span; i++) {
        lane[layer][runFirsts[run] + i] += runWeights[run] / span;
      }
    };
    runLayers.forEach((layer, run) => {
      if (layer < STATES.length) spread(sums.get(runTasks[run]), layer, run);
      if (layer === Layer.running) spread(sums.get(ALL_THREADS), layer, run);
    });
    return sums;
  }

  draw() {
    const { sliceCount, sliceUs, weightNs, fact } = this.profile;
    const rateHz = Number(fact.get("rate_hz"));
    const width = byId("axis").clientWidth;
    const sums = this.sumLanes();
    // A bar covers a few samples, or else a busy thread would look like a comb.
    const step = Math.ceil(Math.max(3 * sliceCount / Math.max(width, 1),
      rateHz ? 4e6 / rateHz / sliceUs : 1));
    const bars = new Map([...sums].map(([thread, layers]) =>
      [thread, layers.map(slices => averageBy(slices, step))]));
    const peak = thread => Math.max(...bars.get(thread)[Layer.running]);
    const oneCpu = weightNs ? sliceUs :
      Math.max(...[...bars.keys()].filter(thread => thread !== ALL_THREADS).map(peak));
    const colours = STATES.map(cssColour);
    const heights = this.lanes.map(lane => lane.canvas.clientHeight);
    this.lanes.forEach(({ thread, label, canvas }, index) => {
      const isAll = thread === ALL_THREADS;
      drawBars(fitCanvas(canvas, width, heights[index]), bars.get(thread), colours,
        step / sliceCount, [isAll ? peak(thread) : oneCpu, sliceUs, sliceUs]);
      if (isAll && weightNs && this.profile.layers.has(Layer.running)) {
        label.lastChild.textContent = `peak ${(peak(thread) / oneCpu).toFixed(1)} CPUs`;
      }
    });
    this.drawAxis(width);
    this.showSelection();
  }

  drawAxis(width) {
    const { profile } = this;
    const [start, end] = [profile.secondsAt(0), profile.secondsAt(profile.sliceCount)];
    const least = (end - start) * 90 / Math.max(width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find(factor => factor * power >= least);
    byId("axis").replaceChildren();
    for (let i = Math.ceil(start / step); i * step < end - least / 2; i++) {
      const tick = element("span", {}, `${Number((i * step).toFixed(6))} s`);
      tick.style.left = `${100 * (i * step - start) / (end - start)}%`;
      byId("axis").append(tick);
    }
    byId("axis").title = `in slices of ${formatNumber(profile.sliceUs / 1e3)} ms`;
  }

  showSelection() {
    const { from, to, threads } = this.selection;
    this.shade(from, to);
    for (const { thread, label } of this.lanes) {
      if (thread !== ALL_THREADS) label.setAttribute("aria-pressed", threads.has(thread));
    }
  }

  shade(from, to) {
    const { sliceCount } = this.profile;
    const shades = byId("shades");
    shades.classList.toggle("active", to - from < sliceCount);
    shades.firstChild.style.width = `${100 * from / sliceCount}%`;
    shades.lastChild.style.width = `${100 - 100 * to / sliceCount}%`;
  }

  /* A click without a drag chooses all of the time again. */
  startDrag(start) {
    if (start.button || !start.target.closest(".track")) return;
    const timeline = byId("timeline");
    const box = byId("axis").getBoundingClientRect();
    const { sliceCount } = this.profile;
    const slice = x => Math.min(Math.max((x - box.left) / box.width, 0), 1) * sliceCount;
    const rangeTo = ({ clientX }) => Math.abs(clientX - start.clientX) < 3 ? [0, sliceCount] : [
      Math.floor(slice(Math.min(clientX, start.clientX))),
      Math.ceil(slice(Math.max(clientX, start.clientX))),
    ];
    timeline.setPointerCapture(start.pointerId);
    timeline.onpointermove = event => this.shade(...rangeTo(event));
    timeline.onpointerup = timeline.onpointercancel = event => {
      timeline.onpointermove = timeline.onpointerup = timeline.onpointercancel = null;
      if (event.type === "pointerup") [this.selection.from, this.selection.to] = rangeTo(event);
      this.onChange();
    };
  }
}

function averageBy(values, step) {
  const means = new Float64Array(Math.ceil(values.length / step));
  values.forEach((value, i) => (means[Math.floor(i / step)] += value / step));
  return means;
}

/* The states, one on top of another. `barWidth` is a part of the canvas's width. */
function drawBars(context, layers, colours, barWidth, fullWeights) {
  const { width, height } = context.canvas;
  const room = height - 3 * devicePixelRatio;
  for (let bar = 0; bar < layers[0].length; bar++) {
    const left = Math.round(bar * barWidth * width);
    const right = Math.round((bar + 1) * barWidth * width);
    let used = 0;
    STATES.forEach((state, index) => {
      const layer = Layer[state];
      const size = Math.min(room * layers[layer][bar] / fullWeights[layer] || 0, room - used);
      used += size;
      context.fillStyle = colours[index];
      context.fillRect(left, height - used, right - left, size);
    });
  }
}
