// Draws the survey in #data. Names reach the page only through textContent or plotText.
(() => {
  "use strict";

  const MAX_TABLE_ROWS = 1000; // more would slow the page; sorting and filtering cover all of them
  const REACH = 4; // pixels from which the pointer finds a box
  const OUTLINE = 2; // pixels; boxes that are closer together look like one, and are drawn as one
  const CLOCK_AXIS_SECONDS = 120; // a longer scene with dates has them on its axis
  const BACKGROUND = "#0b0e13";

  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("data").textContent);
  const colours = new Map(data.colours);
  const [plot, details, chooser] = ["plot", "details", "scene"].map(byId);
  let shown; // the scene on the plot, with its boxes and its axes

  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const plotText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const utc = (seconds) => (new Date(seconds * 1000).toJSON() ?? "").slice(0, -1).replace("T", " ");
  const extent = (values) => values.reduce(([a, b], v) => [Math.min(a, v), Math.max(b, v)], [Infinity, -Infinity]);
  const padded = ([low, high]) => [low - (high - low) * 0.02, high + (high - low) * 0.02];
  const prefixOf = (value) => (value >= 1e6 ? [1e6, "M"] : value >= 1e3 ? [1e3, "k"] : [1, ""]);

  function grouped(items, keyOf) {
    const groups = new Map();
    for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
    return [...groups].sort(([a], [b]) => a.localeCompare(b));
  }

  function boxesOf(scene) {
    if (scene.parts) return scene.parts.flatMap((index) => boxesOf(data.scenes[index]));
    return scene.boxes.map(([start, end, frequency, label, family, bandwidth, confidence, snr, rate]) => ({
      ...{ start, end, frequency, label, family, bandwidth, confidence, snr, rate, source: scene.name },
      ...{ low: frequency - bandwidth / 2, high: frequency + bandwidth / 2 },
    }));
  }

  // The plot

  function timeAxis(scene, [start, end]) {
    if (scene.dated && end - start > CLOCK_AXIS_SECONDS) {
      const from = (text) => Date.parse(`${text.includes(" ") ? text.replace(" ", "T") : `${text}T00:00`}Z`) / 1000;
      return { type: "date", title: "Time (UTC)", to: utc, from, perSecond: 1000 };
    }
    const origin = scene.dated ? Math.floor(start) : 0;
    const undated = scene.unit === "fs" ? "Sample" : "Time (s)";
    const title = scene.dated ? `Seconds from ${utc(origin).slice(0, -4)} UTC` : undated;
    return { type: "linear", title, to: (time) => time - origin, from: (x) => x + origin, perSecond: 1 };
  }

  function frequencyAxis(scene, range) {
    if (scene.unit === "fs") return { scale: 1, title: "Offset (fraction of the sample rate)" };
    const [scale, prefix] = prefixOf(Math.max(...range.map(Math.abs)));
    return { scale, title: `${scene.unit === "Hz" ? "Frequency" : "Offset from the centre"} (${prefix}Hz)` };
  }

  function pictureAddress({ shades, width }) {
    const levels = atob(shades);
    const canvas = element("canvas", { width, height: levels.length / width });
    const image = new ImageData(canvas.width, canvas.height);
    for (let index = 0, at = 0; index < levels.length; index++, at += 4) {
      const level = levels.charCodeAt(index);
      // Grey with a little blue, and short of white, so that the boxes stand out.
      image.data[at] = 20 + level * 0.66;
      image.data[at + 1] = 25 + level * 0.66;
      image.data[at + 2] = 36 + level * 0.65;
      image.data[at + 3] = level ? 255 : 0;
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas.toDataURL();
  }

  // What can be told apart at this zoom. `boxes` are in order of time.
  function distinct(boxes, [start, end], [low, high]) {
    const [seconds, hertz] = [(OUTLINE * (end - start)) / plot.clientWidth, (OUTLINE * (high - low)) / plot.clientHeight];
    const [kept, latest] = [[], new Map()];
    for (const box of boxes) {
      const place = `${Math.round(box.low / hertz)} ${Math.round(box.high / hertz)}`;
      const before = latest.get(place);
      if (before && box.start - before.end < seconds) before.end = Math.max(before.end, box.end);
      else kept.push(latest.set(place, { ...box }).get(place));
    }
    return kept;
  }

  // All the boxes of a label are one line with gaps, which draws far faster than a shape for each.
  function outlines(boxes, times, band) {
    const [{ time, frequency }, x, y] = [shown, [], []];
    for (const box of distinct(boxes, times, band)) {
      const [start, end] = [box.start, box.end].map(time.to);
      const [low, high] = [box.low / frequency.scale, box.high / frequency.scale];
      x.push(start, end, end, start, start, null);
      y.push(low, low, high, high, low, null);
    }
    return { x, y };
  }

  function inView() {
    const { xaxis, yaxis } = plot.layout;
    return [xaxis.range.map(shown.time.from), yaxis.range.map((value) => value * shown.frequency.scale)];
  }

  function refine() {
    const lines = shown.groups.map(([, boxes]) => outlines(boxes, ...inView()));
    if (lines.length) Plotly.restyle(plot, { x: lines.map(({ x }) => x), y: lines.map(({ y }) => y) }, [...lines.keys()]);
  }

  function boxTrace([label, boxes], { scene, times, band }) {
    const colour = colours.get(label);
    return {
      ...outlines(boxes, times, band),
      ...{ type: "scatter", mode: "lines", name: plotText(label), meta: label, hoverinfo: "skip" },
      ...{ line: { color: colour, width: OUTLINE, simplify: false }, legendgroup: "boxes" },
      ...{ legendgrouptitle: { text: "Transmissions" } },
      ...(scene.picture ? {} : { fill: "toself", fillcolor: `${colour}66` }),
    };
  }

  function activityTrace([family, bins], { time, scene }) {
    const [means, colour] = [new Map(bins.map(([, index, mean]) => [index, mean])), colours.get(family)];
    const [first, last] = extent(scene.activity.bins.map(([, index]) => index));
    const indices = Array.from({ length: last - first + 2 }, (_, index) => first + index);
    return {
      ...{ type: "scatter", mode: "lines", yaxis: "y2", stackgroup: "activity", name: plotText(family) },
      ...{ x: indices.map((at) => time.to(at * scene.activity.width)), y: indices.map((at) => means.get(at) ?? 0) },
      ...{ line: { shape: "hv", width: 0, color: colour }, fillcolor: colour, hovertemplate: "%{y:.3~r} on the air" },
      ...{ legendgroup: "activity", legendgrouptitle: { text: "Activity" } },
    };
  }

  async function draw(index) {
    const scene = data.scenes[index];
    const [boxes, picture] = [boxesOf(scene).sort((a, b) => a.start - b.start), scene.picture];
    const times = picture ? [picture.start, picture.end] : padded(extent(boxes.flatMap((b) => [b.start, b.end])));
    const band = picture ? [picture.low, picture.high] : padded(extent(boxes.flatMap((b) => [b.low, b.high])));
    const [time, frequency] = [timeAxis(scene, times), frequencyAxis(scene, band)];
    shown = { scene, boxes, time, frequency, times, band, groups: grouped(boxes, (box) => box.label) };
    chooser.value = index;

    const style = getComputedStyle(document.body);
    const axis = (text, more) => ({ title: { text }, showgrid: false, zeroline: false, ticks: "outside", ...more });
    const [x, y] = [times.map(time.to), band.map((value) => value / frequency.scale)];
    const image = picture && {
      ...{ source: pictureAddress(picture), xref: "x", yref: "y", layer: "below", sizing: "stretch" },
      ...{ x: x[0], y: y[1], sizex: (times[1] - times[0]) * time.perSecond, sizey: y[1] - y[0] },
    };
    const traces = [
      ...shown.groups.map((group) => boxTrace(group, shown)),
      ...grouped(scene.activity?.bins ?? [], ([family]) => family).map((group) => activityTrace(group, shown)),
    ];
    const layout = {
      xaxis: axis(time.title, { type: time.type, range: x, anchor: "y2" }),
      yaxis: axis(frequency.title, { range: y, domain: [0.22, 1], exponentformat: "none" }),
      yaxis2: axis("Signals on the air", { domain: [0, 0.18], fixedrange: true, rangemode: "tozero" }),
      ...{ images: image ? [image] : [], showlegend: true, legend: { groupclick: "toggleitem" } },
      margin: { l: 90, r: 140, t: 28, b: 56, autoexpand: false }, // fitted margins would have it all drawn twice
      ...{ font: { color: style.color, family: style.fontFamily } },
      ...{ paper_bgcolor: style.backgroundColor, plot_bgcolor: BACKGROUND },
    };
    const modeBarButtons = [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d", "toImage"]];
    const config = { responsive: true, displaylogo: false, modeBarButtons, doubleClick: "reset", showTips: false };
    // With no transmission, an empty trace keeps the spectrogram's axes.
    const blank = [{ x: [], y: [], showlegend: false }, { x: [], y: [], yaxis: "y2", showlegend: false }];
    await Plotly.newPlot(plot, traces.length ? traces : blank, layout, config);
    plot.on("plotly_relayout", refine);
  }

  // A transmission's details

  function measure(value, unit, digits) {
    if (shown.scene.unit === "fs") return `${+value.toPrecision(4)} fs`;
    const [scale, prefix] = prefixOf(Math.abs(value));
    return `${+(value / scale).toPrecision(digits)} ${prefix}${unit}`;
  }

  function describe(box) {
    const [{ dated, unit }, length] = [shown.scene, box.end - box.start];
    const family = box.family === box.label ? "" : ` (${box.family})`;
    const start = dated ? `${utc(box.start)} UTC` : `${+box.start.toFixed(4)} s`;
    const lasting = length < 1 ? `${+(length * 1000).toPrecision(3)} ms` : `${+length.toFixed(2)} s`;
    return [
      box.label === "unknown" ? box.label + family : `${box.label}, ${Math.round(box.confidence * 100)}% confident`,
      `${measure(box.frequency, "Hz", 7)}, ${measure(box.bandwidth, "Hz", 3)} wide`,
      unit === "fs" ? `${length} samples from sample ${box.start}` : `${lasting} from ${start}`,
      box.snr !== null && `SNR ${box.snr.toFixed(1)} dB`,
      box.rate && `Symbol rate ${measure(box.rate, "Bd", 4)}`,
      box.source,
    ].filter(Boolean).join("\n");
  }

  // The nearest box within reach; of several under the pointer, the smallest.
  function boxAt({ clientX, clientY }) {
    const area = plot.querySelector('.nsewdrag[data-subplot="xy"]')?.getBoundingClientRect();
    if (!area || clientX < area.left || clientX > area.right || clientY < area.top || clientY > area.bottom) return null;
    const [[start, end], [low, high]] = inView();
    const [seconds, hertz] = [(end - start) / area.width, (high - low) / area.height];
    const [time, frequency] = [start + (clientX - area.left) * seconds, high - (clientY - area.top) * hertz];
    const hidden = new Set(plot.data.filter((trace) => trace.visible === "legendonly").map((trace) => trace.meta));
    let [nearest, least, smallest] = [null, REACH, Infinity];
    for (const box of shown.boxes) {
      const across = Math.max(box.start - time, time - box.end, 0) / seconds;
      const distance = Math.max(across, (box.low - frequency) / hertz, (frequency - box.high) / hertz);
      const size = (box.end - box.start) * box.bandwidth;
      if ((distance < least || (distance === least && size < smallest)) && !hidden.has(box.label)) {
        [nearest, least, smallest] = [box, distance, size];
      }
    }
    return nearest;
  }

  function showDetails(event) {
    const box = event.buttons ? null : boxAt(event);
    details.hidden = !box;
    if (!box) return;
    details.textContent = describe(box);
    details.style.borderLeftColor = colours.get(box.label);
    details.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - details.offsetWidth - 20))}px`;
    details.style.top = `${Math.min(event.clientY + 14, innerHeight - details.offsetHeight - 4)}px`;
  }

  // The table

  let sorting = { key: "frequency", sign: 1 };

  async function goTo({ values: { frequency, bandwidth, sources }, unit }) {
    const ours = (box) => Math.abs(box.frequency - frequency) <= bandwidth;
    if (unit !== "Hz" || shown.scene.unit !== unit || !shown.boxes.some(ours)) {
      const index = data.scenes.findIndex((scene) => scene.name === sources && scene.unit === unit);
      if (index >= 0) await draw(index);
    }
    const band = padded(extent([frequency - 4 * bandwidth, frequency + 4 * bandwidth]));
    await Plotly.relayout(plot, {
      "xaxis.range": shown.times.map(shown.time.to),
      "yaxis.range": band.map((value) => value / shown.frequency.scale),
    });
    plot.scrollIntoView({ block: "nearest" });
  }

  function compare(first, second) {
    const [a, b] = [first.values[sorting.key], second.values[sorting.key]];
    if (a === null || b === null) return (a === null) - (b === null);
    return sorting.sign * (typeof a === "string" ? a.localeCompare(b) : a - b);
  }

  function tableRow(row) {
    const line = element("tr", { tabIndex: 0, onclick: () => goTo(row) });
    line.onkeydown = (event) => event.key === "Enter" && goTo(row);
    line.style.setProperty("--colour", colours.get(row.values.label));
    line.append(...Object.entries(row.cells).map(([key, text]) => element("td", { className: key, textContent: text })));
    return line;
  }

  function fillTable() {
    const wanted = byId("filter").value.trim().toLowerCase();
    const rows = data.rows.filter((row) => Object.values(row.cells).join(" ").toLowerCase().includes(wanted));
    document.querySelector("tbody").replaceChildren(...rows.sort(compare).slice(0, MAX_TABLE_ROWS).map(tableRow));
    const rest = rows.length - MAX_TABLE_ROWS;
    byId("more").textContent = rest > 0 ? `${rest.toLocaleString("en")} more: sort or filter to see them.` : "";
    for (const cell of document.querySelectorAll("th")) {
      const order = sorting.sign > 0 ? "ascending" : "descending";
      cell.setAttribute("aria-sort", cell.className === sorting.key ? order : "none");
    }
  }

  function heading([key, text]) {
    const cell = element("th", { className: key, scope: "col" });
    cell.append(element("button", { textContent: text }));
    cell.onclick = () => {
      sorting = { key, sign: sorting.key === key ? -sorting.sign : 1 };
      fillTable();
    };
    return cell;
  }

  byId("summary").textContent = data.summary;
  byId("notes").append(...data.notes.map((note) => element("p", { textContent: note })));
  document.querySelector("thead tr").append(...Object.entries(data.headings).map(heading));
  byId("filter").oninput = fillTable;
  fillTable();

  data.scenes.forEach((scene, value) => chooser.append(element("option", { value, textContent: scene.name })));
  chooser.onchange = () => draw(+chooser.value);
  plot.onmousemove = showDetails;
  plot.onmouseleave = () => (details.hidden = true);
  const first = data.scenes.findIndex((scene) => scene.picture && scene.boxes.length);
  chooser.hidden = byId("picture").hidden = !data.scenes.length;
  if (data.scenes.length) draw(Math.max(first, 0));
})();
