/* The data that `data.c` wrote, and sums over a selection of it. */
/* global DecompressionStream, formatNumber, formatMicroseconds */
/* exported Layer, loadProfile */

const Layer = {
  running: 0, blocked: 1, runnable: 2, clock: 3, blockedLengths: 4, runnableLengths: 5,
};

async function loadProfile(base64) {
  const bytes = atob(base64);
  const packed = new Uint8Array(bytes.length);
  for (let i = 0; i < bytes.length; i++) packed[i] = bytes.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Profile(await new Response(stream).json());
}

/*
 * Stack 0 is the empty one, and a stack's number is above its parent's. Weights are microseconds,
 * but for the samples of an event that is no clock.
 */
class Profile {
  constructor(data) {
    Object.assign(this, data);
    this.fact = new Map(data.facts.map(row => [row.key, row.value]));
    this.layers = new Set(data.runLayers);
    this.parents = Int32Array.from(data.parentSteps, (step, stack) => stack - step);
    this.showsTime = this.weightNs > 0;
    this.sampleScale = this.weightNs / 1e3 || 1;
    this.decodeRuns();
    this.linkChildren();
    this.markOutermostCalls();
  }

  decodeRuns() {
    const { runLayers, runTasks, runSizes, runSteps } = this;
    this.runFirsts = new Int32Array(runLayers.length);
    this.runWeights = new Float64Array(runLayers.length);
    this.keys = new Int32Array(this.keySteps.length);
    for (let run = 0, cell = 0; run < runLayers.length; run++) {
      const goesOn = run > 0 && runLayers[run] === runLayers[run - 1] &&
        runTasks[run] === runTasks[run - 1];
      this.runFirsts[run] = runSteps[run] + (goesOn ? this.runFirsts[run - 1] : 0);
      const isSampled = runLayers[run] === Layer.running || runLayers[run] === Layer.clock;
      for (let key = 0, end = cell + runSizes[run]; cell < end; cell++) {
        this.keys[cell] = key += this.keySteps[cell];
        if (isSampled) this.weights[cell] *= this.sampleScale;
        this.runWeights[run] += this.weights[cell];
      }
    }
  }

  linkChildren() {
    this.firstChildren = new Int32Array(this.parents.length);
    this.nextSiblings = new Int32Array(this.parents.length);
    for (let stack = this.parents.length - 1; stack > 0; stack--) {
      this.nextSiblings[stack] = this.firstChildren[this.parents[stack]];
      this.firstChildren[this.parents[stack]] = stack;
    }
  }

  /* A recursive function's total counts only the call that is nearest to the root. */
  markOutermostCalls() {
    const open = new Int32Array(this.functionNames.length);
    this.isOutermost = new Uint8Array(this.parents.length);
    for (let stack = this.firstChildren[0]; stack;) {
      this.isOutermost[stack] = !open[this.stackFunctions[stack]]++;
      let next = this.firstChildren[stack];
      for (; !next && stack; stack = this.parents[stack]) {
        open[this.stackFunctions[stack]]--;
        next = this.nextSiblings[stack];
      }
      stack = next;
    }
  }

  /* Calls `visit` with the key and weight of each selected cell. A wait is spread evenly. */
  forEachCell(layers, selection, visit) {
    for (let run = 0, cell = 0; run < this.runLayers.length; cell += this.runSizes[run++]) {
      if (!layers.includes(this.runLayers[run])) continue;
      if (selection.threads.size && !selection.threads.has(this.runTasks[run])) continue;
      const first = this.runFirsts[run];
      const span = this.runReaches[run] + 1;
      const part = (Math.min(first + span, selection.to) - Math.max(first, selection.from)) / span;
      for (let i = cell; part > 0 && i < cell + this.runSizes[run]; i++) {
        visit(this.keys[i], this.weights[i] * part);
      }
    }
  }

  withTotals(self) {
    const total = Float64Array.from(self);
    for (let stack = total.length - 1; stack > 0; stack--) {
      total[this.parents[stack]] += total[stack];
    }
    return { self, total };
  }

  /* Each stack's own weight, and that with all that it calls. */
  weigh(selection) {
    const self = new Float64Array(this.parents.length);
    this.forEachCell(selection.layers, selection, (stack, weight) => (self[stack] += weight));
    return this.withTotals(self);
  }

  moduleOf(func) {
    return this.modules[this.functionModules[func]];
  }

  secondsAt(slice) {
    return (this.startUs + slice * this.sliceUs) / 1e6;
  }

  sliceAt(seconds) {
    return (seconds * 1e6 - this.startUs) / this.sliceUs;
  }

  formatWeight(weight, isTime = this.showsTime) {
    return isTime ? formatMicroseconds(weight) : formatNumber(weight);
  }

  formatWeightWithUnit(weight) {
    return this.formatWeight(weight) + (this.showsTime ? "" : ` ${this.unit}`);
  }
}
