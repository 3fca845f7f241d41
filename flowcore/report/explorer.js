// Draws each .explorer from its JSON. Users' text only ever goes into textContent.
"use strict";
for (const root of document.querySelectorAll(".explorer")) {
  const { groups, points } = JSON.parse(root.querySelector("script").textContent);
  const [svg, menu, tabs, list] = ["svg", "select", "nav", "ol"].map((name) => root.querySelector(name));
  const drawn = (parent, name, attributes) => {
    const node = parent.appendChild(document.createElementNS(svg.namespaceURI, name));
    for (const key in attributes) node.setAttribute(key, attributes[key]);
    return node;
  };

  const low = Math.min(...points.map((point) => point.x));
  const span = Math.max(...points.map((point) => point.y)) - low || 1;
  const across = (value) => 50 + (335 * (value - low)) / span;
  const up = (value) => 350 - (335 * (value - low)) / span;
  drawn(svg, "path", { d: "M45 10V355H390M50 350L385 15", class: "axes" });
  const power = 10 ** Math.floor(Math.log10(span / 2));
  const step = power * (span / power > 8 ? 2 : span / power > 4 ? 1 : 0.5);
  for (let tick = Math.ceil(low / step); tick * step <= low + span; tick++) {
    const value = Number((tick * step).toPrecision(6));
    drawn(svg, "text", { x: across(value), y: 370, "text-anchor": "middle" }).textContent = value;
    drawn(svg, "text", { x: 40, y: up(value) + 4, "text-anchor": "end" }).textContent = value;
  }
  drawn(svg, "text", { x: 388, y: 348, "text-anchor": "end" }).textContent = "birth";
  drawn(svg, "text", { x: 52, y: 18 }).textContent = "death";
  const dot = (parent, point, r) => drawn(parent, "circle", { cx: across(point.x), cy: up(point.y), r });
  const cloud = drawn(svg, "g", { class: "cloud" });
  for (const point of points) dot(cloud, point, points.length > 300 ? 2 : 3.5);
  const marks = drawn(svg, "g", { class: "marks" });
  menu.append(...groups.map((title, group) => new Option(title, group)));

  let current;
  let isPinned = false;
  function show(chosen) {
    if (chosen === current) return;
    current = chosen;
    menu.value = chosen.group;
    for (const part of [marks, tabs, list]) part.replaceChildren();
    for (const point of points.filter((one) => one.group === chosen.group)) {
      dot(marks, point, point === chosen ? 6 : 3.5);
      const button = tabs.appendChild(document.createElement("button"));
      button.textContent = point.title;
      button.disabled = point === chosen;
      button.onclick = () => show(point);
    }
    for (const [value, textContent] of chosen.lines) {
      list.append(Object.assign(document.createElement("li"), { value, textContent }));
    }
  }
  const best = (some, score) => some.reduce((a, b) => (score(b) > score(a) ? b : a));
  const longest = (some) => best(some, (point) => point.y - point.x);
  function nearest(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = (point) => Math.hypot(across(point.x) - x, up(point.y) - y);
    const found = best(points, (point) => -distance(point));
    return distance(found) < 10 ? found : current;
  }
  // A click holds the loop while the pointer leaves the plot.
  svg.onpointermove = (event) => isPinned || show(nearest(event));
  svg.onclick = (event) => ((isPinned = true), show(nearest(event)));
  svg.onpointerleave = () => (isPinned = false);
  menu.onchange = () => show(longest(points.filter((point) => point.group === Number(menu.value))));
  show(longest(points));
}
