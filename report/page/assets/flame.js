/* The flame graph. A node's children are worked out only when they are wide enough to be drawn. */
/* global byId, element, formatPercent */
/* exported Flame */

const ROW_HEIGHT = 20;
const NARROWEST_FRAME = 2;
const NARROWEST_NAMED_FRAME = 34;
const MOST_FRAMES = 5000;
const ROOT = -1;

class Flame {
  constructor(profile) {
    Object.assign(this, { profile, isInverted: false, zoomPath: [], matches: null });
    const box = byId("flame");
    const nodeAt = event => this.nodeOfFrame.get(event.target);
    box.onclick = event => nodeAt(event) && this.zoomTo(nodeAt(event));
    box.onpointerover = event => nodeAt(event) && this.describe(nodeAt(event));
    box.onpointerleave = () => this.describe(this.current);
    box.onkeydown = event => this.takeKey(event);
    byId("unzoom").onclick = () => this.zoomTo(this.root);
    byId("invert").onclick = () => this.invert();
    byId("colours").append(...this.legend().map(([name, colour]) => {
      const item = element("span", {}, name);
      item.style.setProperty("--swatch", colour);
      return item;
    }));
  }

  legend() {
    if (this.profile.diff) return [["slower", "var(--slower)"], ["faster", "var(--faster)"]];
    return [["user", frameColour(30)], ["kernel", frameColour(202)]];
  }

  /* `base` is like `weights`, for the other trace of a diff; or null. */
  show(weights, base) {
    Object.assign(this, { weights, base });
    this.root = { func: ROOT, total: weights.total[0], base: base ? base.total[0] : 0, depth: 0 };
    if (this.isInverted) {
      this.root.leaves = [];
      weights.self.forEach((self, stack) => {
        if (self || (base && base.self[stack])) this.root.leaves.push(stack);
      });
      this.root.callers = this.root.leaves;
    } else {
      this.root.stack = 0;
    }
    let node = this.root;
    for (const func of this.zoomPath) {
      const child = this.childrenOf(node).find(other => other.func === func);
      if (!child) break;
      node = child;
    }
    this.zoomed = this.current = node;
    this.draw();
  }

  invert() {
    this.isInverted = !this.isInverted;
    this.zoomPath = [];
    byId("invert").setAttribute("aria-pressed", this.isInverted);
    this.show(this.weights, this.base);
  }

  zoomTo(node) {
    this.zoomed = this.current = node;
    this.zoomPath = pathTo(node).slice(1).map(step => step.func);
    this.draw();
  }

  /* `matches` has a flag for each function; or is null. */
  highlight(matches) {
    this.matches = matches;
    for (const [frame, node] of this.nodeOfFrame) {
      frame.classList.toggle("match", Boolean(matches && matches[node.func]));
    }
  }

  childrenOf(node) {
    if (!node.children) {
      node.children = (this.isInverted ? this.callersOf(node) : this.calleesOf(node))
        .filter(child => child.total > 0).sort((a, b) => b.total - a.total);
      for (const child of node.children) {
        child.parent = node;
        child.depth = node.depth + 1;
      }
    }
    return node.children;
  }

  calleesOf(node) {
    const { firstChildren, nextSiblings, stackFunctions } = this.profile;
    const children = [];
    for (let stack = firstChildren[node.stack]; stack; stack = nextSiblings[stack]) {
      const base = this.base ? this.base.total[stack] : 0;
      children.push({ func: stackFunctions[stack], total: this.weights.total[stack], base, stack });
    }
    return children;
  }

  /* An inverted node has the sampled stacks that reach it, and what is left of each above it. */
  callersOf(node) {
    const { parents, stackFunctions } = this.profile;
    const children = new Map();
    node.callers.forEach((stack, index) => {
      if (!stack) return;
      const func = stackFunctions[stack];
      const leaf = node.leaves[index];
      let child = children.get(func);
      if (!child) children.set(func, child = { func, total: 0, base: 0, leaves: [], callers: [] });
      child.total += this.weights.self[leaf];
      child.base += this.base ? this.base.self[leaf] : 0;
      child.leaves.push(leaf);
      child.callers.push(parents[stack]);
    });
    return [...children.values()];
  }

  /* The nodes to draw, each with its `offset`, in weight, from the left edge. */
  layOut(least) {
    const placed = [this.zoomed];
    this.zoomed.offset = 0;
    for (const node of placed) {
      let { offset } = node;
      for (const child of this.childrenOf(node)) {
        if (child.total < least) break;
        child.offset = offset;
        offset += child.total;
        placed.push(child);
      }
      if (placed.length > MOST_FRAMES && least < this.zoomed.total / 4) return null;
    }
    return placed;
  }

  draw() {
    const box = byId("flame");
    const width = Math.max(box.clientWidth, 1);
    const whole = this.zoomed.total || 1;
    const ancestors = pathTo(this.zoomed).slice(0, -1);
    let placed = null;
    for (let pixels = NARROWEST_FRAME; !placed; pixels *= 1.5) {
      placed = this.layOut(whole * pixels / width);
    }
    const content = element("div");
    this.nodeOfFrame = new Map();
    for (const node of [...ancestors, ...placed]) {
      const isFull = node.depth <= this.zoomed.depth;
      node.frame = this.makeFrame(node, isFull ? 0 : node.offset / whole,
        isFull ? 1 : node.total / whole, width);
      this.nodeOfFrame.set(node.frame, node);
      content.append(node.frame);
    }
    content.style.height = `${(placed[placed.length - 1].depth + 1) * ROW_HEIGHT}px`;
    box.replaceChildren(content);
    byId("unzoom").disabled = this.zoomed === this.root;
    this.highlight(this.matches);
    this.moveTo(this.current);
  }

  makeFrame(node, left, share, width) {
    const frame = element("div", { className: "frame" });
    if (share * width >= NARROWEST_NAMED_FRAME) frame.textContent = this.nameOf(node);
    frame.classList.toggle("ancestor", node.depth < this.zoomed.depth);
    frame.style.cssText = `top:${node.depth * ROW_HEIGHT}px;left:${100 * left}%;` +
      `width:${100 * share}%;background:${this.colourOf(node)}`;
    return frame;
  }

  nameOf(node) {
    return node.func === ROOT ? "all" : this.profile.functionNames[node.func];
  }

  colourOf(node) {
    if (this.base) {
      // A few percent are noise, and in a small frame more than that.
      const change = node.total - node.base;
      const scale = Math.max(node.total, node.base) + this.root.total / 20;
      const strength = Math.max(0, Math.min(100, 500 * Math.abs(change) / scale - 20)) || 0;
      return `color-mix(in srgb, var(--${change > 0 ? "slower" : "faster"}) ` +
        `${strength.toFixed()}%, var(--plain-frame))`;
    }
    const module = node.func === ROOT ? {} : this.profile.moduleOf(node.func);
    if (!module.name) return "var(--plain-frame)";
    return frameColour((module.isKernel ? 185 : 12) + hashOf(this.nameOf(node)) % 34);
  }

  describe(node) {
    const { profile } = this;
    const share = formatPercent(node.total, this.root.total);
    const parts = [node.func === ROOT ? "" : profile.moduleOf(node.func).name,
      `${profile.formatWeightWithUnit(node.total)} (${share})`];
    if (this.base) {
      const change = node.total - node.base;
      parts.push(`${change < 0 ? "" : "+"}${profile.formatWeight(change)} from ` +
        profile.formatWeight(node.base));
    }
    byId("detail").replaceChildren(element("strong", {}, this.nameOf(node)),
      ...parts.filter(Boolean).map(part => ` · ${part}`));
    node.frame.title = byId("detail").textContent;
  }

  moveTo(node) {
    if (!node || !node.frame || !node.frame.isConnected) return;
    if (this.current.frame) this.current.frame.classList.remove("current");
    this.current = node;
    node.frame.classList.add("current");
    this.describe(node);
  }

  takeKey(event) {
    const node = this.current;
    const siblings = node.parent ? node.parent.children : [];
    const action = {
      ArrowUp: () => this.moveTo(node.parent),
      ArrowDown: () => this.moveTo(this.childrenOf(node)[0]),
      ArrowLeft: () => this.moveTo(siblings[siblings.indexOf(node) - 1]),
      ArrowRight: () => this.moveTo(siblings[siblings.indexOf(node) + 1]),
      Enter: () => this.zoomTo(node),
      Backspace: () => this.zoomTo(this.root),
    }[event.key];
    if (!action || event.altKey) return;
    event.preventDefault();
    action();
    this.current.frame.scrollIntoView({ block: "nearest" });
  }
}

function pathTo(node) {
  const path = [];
  for (let step = node; step; step = step.parent) path.push(step);
  return path.reverse();
}

function frameColour(hue) {
  return `hsl(${hue} var(--frame-saturation) var(--frame-lightness))`;
}

function hashOf(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (hash * 31 + text.charCodeAt(i)) >>> 0;
  return hash;
}
