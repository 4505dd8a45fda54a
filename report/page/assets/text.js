/* Elements and numbers. A trace's names reach the page only as text nodes. */
/* exported byId, element, formatNumber, formatPercent, formatMicroseconds, cssColour, fitCanvas */
"use strict";

function byId(id) {
  return document.getElementById(id);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const shortNumbers = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const largeNumbers = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  notation: "compact",
});

function formatNumber(value) {
  const size = Math.abs(value);
  return (size >= 1e7 ? largeNumbers : size >= 100 ? wholeNumbers : shortNumbers).format(value);
}

function formatPercent(part, whole) {
  return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

function formatMicroseconds(us) {
  const size = Math.abs(us);
  if (size >= 1e7) return `${formatNumber(us / 1e6)} s`;
  return size >= 1e3 || !size ? `${formatNumber(us / 1e3)} ms` : `${formatNumber(us)} µs`;
}

function cssColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/* Clears a canvas, and gives it a pixel for each of the screen's. */
function fitCanvas(canvas, width, height) {
  canvas.width = Math.max(1, Math.round(width * devicePixelRatio));
  canvas.height = Math.round(height * devicePixelRatio);
  return canvas.getContext("2d");
}
