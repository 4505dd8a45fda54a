/* Readings under the timeline: a lane for each quantity, with a line for each CPU or cgroup. */
/* global byId, element, cssColour, fitCanvas, formatNumber */
/* exported Curves */

class Curves {
  constructor(profile) {
    const lanes = new Map();
    for (const curve of profile.curves) {
      // The top clock never changes. It sets the scale of the clock's lane.
      if (curve.name === "max_frequency") continue;
      const key = `${curve.name}\n${curve.unit}`;
      if (!lanes.has(key)) lanes.set(key, []);
      lanes.get(key).push(curve);
    }
    this.profile = profile;
    this.lanes = [...lanes.values()].map(curves => this.addLane(curves))
      .filter(lane => lane.top > 0).sort((a, b) => a.curves[0].isRate - b.curves[0].isRate);
    byId("curves").append(...this.lanes.map(lane => lane.row));
  }

  addLane(curves) {
    const { name, unit, isRate } = curves[0];
    const summary = element("small");
    const canvas = element("canvas", { className: "track" });
    const row = element("div", { className: "lane tall" }, element("span", {}, name, summary),
      canvas);
    const limits = this.profile.curves.filter(curve =>
      name.startsWith("frequency") && curve.name === "max_frequency");
    let top = 0;
    for (const curve of [...curves, ...limits]) {
      this.forEachStretch(curve, (from, to, value) => (top = Math.max(top, value)));
    }
    const format = value => formatNumber(value) + (unit ? ` ${unit}` : "") + (isRate ? "/s" : "");
    const lane = { curves, summary, canvas, row, top, format };
    canvas.onpointermove = event => {
      const slice = this.profile.sliceCount * event.offsetX / canvas.clientWidth;
      canvas.title = this.listMeans(lane, slice, slice + 1);
    };
    return lane;
  }

  /* Calls `visit` with the slices during which each known value held. */
  forEachStretch({ points }, visit) {
    const { profile } = this;
    for (let i = 0; i < points.length; i += 2) {
      const to = i + 2 < points.length ? profile.sliceAt(points[i + 2] / 1e6) : profile.sliceCount;
      if (points[i + 1] !== null) visit(profile.sliceAt(points[i] / 1e6), to, points[i + 1]);
    }
  }

  means(lane, from, to) {
    return lane.curves.map(curve => {
      let [sum, known] = [0, 0];
      this.forEachStretch(curve, (start, end, value) => {
        const overlap = Math.max(0, Math.min(end, to) - Math.max(start, from));
        sum += value * overlap;
        known += overlap;
      });
      return { scope: curve.scope, mean: sum / known };
    }).filter(({ mean }) => !Number.isNaN(mean));
  }

  listMeans(lane, from, to) {
    return this.means(lane, from, to).map(({ scope, mean }) => `${scope}: ${lane.format(mean)}`)
      .join("\n");
  }

  showSelection({ from, to }) {
    for (const lane of this.lanes) {
      const means = this.means(lane, from, to).map(({ mean }) => mean).sort((a, b) => a - b);
      const [low, high] = [means[0], means[means.length - 1]];
      const range = formatNumber(low) === formatNumber(high) ? "" : `${formatNumber(low)} to `;
      lane.summary.textContent = means.length ? `mean ${range}${lane.format(high)}` : "unknown";
      lane.summary.title = this.listMeans(lane, from, to);
    }
  }

  draw() {
    for (const { curves, canvas, top } of this.lanes) {
      const context = fitCanvas(canvas, canvas.clientWidth, canvas.clientHeight);
      const x = slice => canvas.width * slice / this.profile.sliceCount;
      const y = value => canvas.height - 1 - (canvas.height - 8 * devicePixelRatio) * value / top;
      context.lineWidth = 1.5 * devicePixelRatio;
      curves.forEach((curve, index) => {
        let end = null;
        context.strokeStyle = index ? `hsl(${215 + 137 * index} 55% 55%)` : cssColour("running");
        context.beginPath();
        this.forEachStretch(curve, (from, to, value) => {
          context[from === end ? "lineTo" : "moveTo"](x(from), y(value));
          context.lineTo(x(end = to), y(value));
        });
        context.stroke();
      });
    }
  }
}
