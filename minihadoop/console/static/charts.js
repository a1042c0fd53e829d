// Tips, arrow keys and dragging to zoom. The server draws the charts themselves.

import { goInPlace } from "./live.js";

const LEAST_DRAG_PX = 6;
const tip = document.getElementById("tip");
let described = null;

function describe(element) {
  described = element?.isConnected ? element : null;
  tip.hidden = !described;
  if (!described) return;
  tip.textContent = described.getAttribute("aria-label");
  const box = described.getBoundingClientRect();
  const centred = box.left + (box.width - tip.offsetWidth) / 2;
  const above = box.top - tip.offsetHeight - 6;
  const left = Math.max(8, Math.min(centred, innerWidth - tip.offsetWidth - 24));
  tip.style.left = `${scrollX + left}px`;
  tip.style.top = `${scrollY + (above < 60 ? box.bottom + 6 : above)}px`;
}

for (const type of ["pointerover", "focusin"]) {
  addEventListener(type, (event) => describe(event.target.closest?.("[data-tip]")));
}
addEventListener("refreshed", () => describe(described));

/** The bar that an arrow key leads to: along the lane, or the nearest in the next lane. */
function neighbour(chart, from, key) {
  const bars = [...chart.querySelectorAll("a")].map((link) => {
    const { left, bottom } = link.firstElementChild.getBoundingClientRect();
    return { link, left, bottom };
  });
  const lower = (a, b) => Math.trunc((a.bottom - b.bottom) / 2); // 0 within one lane
  bars.sort((a, b) => lower(a, b) || a.left - b.left);
  const index = bars.findIndex(({ link }) => link === from);
  if (key === "Home" || index < 0) return bars[0];
  if (key === "End") return bars.at(-1);
  if (key === "ArrowLeft") return bars[index - 1];
  if (key === "ArrowRight") return bars[index + 1];
  const onward = (bar) => lower(bar, bars[index]) * (key === "ArrowDown" ? 1 : -1);
  const aside = (bar) => Math.abs(bar.left - bars[index].left);
  const beyond = bars.filter((bar) => onward(bar) > 0);
  return beyond.sort((a, b) => onward(a) - onward(b) || aside(a) - aside(b))[0];
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape") describe(null);
  const chart = event.target.closest("[data-chart]");
  if (!chart || event.altKey || event.metaKey || !/^(Arrow|Home$|End$)/.test(event.key)) return;
  event.preventDefault();
  neighbour(chart, event.target, event.key)?.link.focus();
});

addEventListener("pointerdown", (down) => {
  const row = down.target.closest(".timeline [data-row]");
  if (!row || down.button || down.pointerType === "touch") return;
  const chart = row.closest(".timeline");
  const box = row.getBoundingClientRect();
  const band = Object.assign(document.createElement("div"), { className: "band" });
  const edges = ({ clientX }) =>
    [down.clientX, Math.min(Math.max(clientX, box.left), box.right)].sort((a, b) => a - b);
  const dragging = new AbortController();
  const on = (type, act) => addEventListener(type, act, { signal: dragging.signal });

  on("dragstart", (event) => event.preventDefault());
  on("pointermove", (move) => {
    const [left, right] = edges(move);
    const { top, height } = chart.getBoundingClientRect();
    const place = { left, top, height, width: right - left };
    for (const side in place) band.style[side] = `${place[side]}px`;
    if (place.width >= LEAST_DRAG_PX) document.body.append(band);
  });
  on("pointerup", (up) => {
    // The click that ends a drag must not open a bar.
    if (band.isConnected) on("click", (click) => click.preventDefault());
    setTimeout(() => dragging.abort());
    band.remove();
    const [left, right] = edges(up);
    if (right - left < LEAST_DRAG_PX) return;
    const [from, to] = [Number(chart.dataset.from), Number(chart.dataset.to)];
    const seconds = (x) => (from + ((x - box.left) / box.width) * (to - from)).toFixed(3);
    goInPlace(`?from=${seconds(left)}&to=${seconds(right)}`);
  });
});
