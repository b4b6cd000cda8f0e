// The page's controls. Python defines every panel; this picks which to show. Users' text only ever becomes textContent.
(() => {
  "use strict";

  const state = { choices: new Map(), hidden: new Set(), highlight: "" };
  const listeners = [];
  const ONLY_ERRORS = 1; // Vega warns of harmless things, such as a chart with every algorithm hidden.
  const changed = () => listeners.forEach((listener) => listener());
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const distinct = (values) => [...new Set(values)];
  const chosen = (name, options) => (options.includes(state.choices.get(name)) ? state.choices.get(name) : options[0]);

  function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function picker(name, onChange) {
    const select = element("select", { name, onchange: () => onChange(select.value) });
    const label = element("label", {}, `${name} `, select);
    label.show = (options, value, texts = options) => {
      if (JSON.stringify(options) !== JSON.stringify([...select.options].map((option) => option.value))) {
        select.replaceChildren(...options.map((option, place) => new Option(texts[place], option)));
      }
      select.value = value;
      label.hidden = options.length < 2;
    };
    return label;
  }

  const choicePicker = (name) =>
    picker(name, (value) => {
      state.choices.set(name, value);
      changed();
    });

  // Tables

  function sortBy(header) {
    const body = header.closest("table").tBodies[0];
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    all("th", header.parentNode).forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const texts = new Intl.Collator(undefined, { numeric: true });
    const number = (cell) => parseFloat(cell.dataset.n.replace("inf", "Infinity"));
    const compare = (one, other) => {
      if (one.dataset.n === undefined) return sign * texts.compare(one.textContent, other.textContent);
      const [a, b] = [number(one), number(other)];
      return isNaN(a) - isNaN(b) || sign * ((a > b) - (a < b));
    };
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[header.cellIndex], b.cells[header.cellIndex])));
  }

  for (const header of all("th")) {
    header.append(element("button", { type: "button", onclick: () => sortBy(header) }, ...header.childNodes));
  }

  // A section's toolbar

  const algorithms = all("#algorithms option");

  function algorithmControls() {
    const names = algorithms.map((option) => option.value);
    const highlight = picker("Highlight", (value) => {
      state.highlight = value;
      changed();
    });
    const boxes = algorithms.map((option) => {
      const box = element("input", { type: "checkbox", value: option.value });
      box.onchange = () => {
        state.hidden[box.checked ? "delete" : "add"](option.value);
        changed();
      };
      listeners.push(() => (box.checked = !state.hidden.has(option.value)));
      const swatch = element("span", { className: "swatch" });
      swatch.style.background = option.dataset.colour;
      return element("label", {}, box, swatch, option.value);
    });
    listeners.push(() => highlight.show(["", ...names], state.highlight, ["none", ...names]));
    const list = element("div", { className: "controls" }, ...boxes);
    return [highlight, element("details", {}, element("summary", {}, "Show or hide algorithms"), list)];
  }

  function datasetsOf(section) {
    return all(".answers", section).map((answers) => answers.dataset.dataset);
  }

  function datasetControl(section) {
    const datasets = datasetsOf(section);
    const control = choicePicker("Dataset");
    const owned = all("[data-dataset]", section);
    const tables = all("table", section).filter((table) => table.querySelector("[data-dataset]"));
    let shown;
    listeners.push(() => {
      const dataset = chosen("Dataset", datasets);
      control.show(datasets, dataset);
      if (dataset === shown) return;
      shown = dataset;
      owned.forEach((one) => (one.hidden = one.dataset.dataset !== dataset));
      tables.forEach((table) => (table.closest(".block").hidden = !table.querySelector("tbody tr:not([hidden])")));
    });
    return control;
  }

  for (const section of all("section")) {
    const controls = datasetsOf(section).length > 1 ? [datasetControl(section)] : [];
    const comparesAlgorithms = algorithms.length > 1 && !["overall", "data", "other-benchmarks"].includes(section.id);
    if (comparesAlgorithms && section.querySelector("figure")) controls.push(...algorithmControls());
    if (controls.length) section.querySelector("h2").after(element("div", { className: "controls toolbar" }, ...controls));
  }

  // Charts

  async function unpacked(text) {
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }

  function fitted(panel, config, room, isAlone, isLast) {
    const spec = structuredClone(panel.spec);
    spec.data.values = spec.data.values.filter((record) => !state.hidden.has(record.algorithm));
    spec.params = [{ name: "highlight", value: state.highlight || null }, { name: "interactive", value: true }];
    const isGrid = spec.layer[0].mark.type === "rect" && !spec.layer[0].data;
    if (!isGrid) {
      const hasRows = spec.layer.at(-1).encoding.y.type === "nominal";
      spec.width = Math.min(room, isAlone ? 760 : spec.width + (hasRows ? 200 : 70));
      spec.autosize = { type: "fit-x", contains: "padding" };
      if (isAlone && !hasRows) spec.height = Math.max(spec.height, Math.min(280, room * 0.7));
    }
    const columns = Math.max(2, Math.floor(spec.width / 105));
    spec.config = { ...config, legend: { ...config.legend, columns, disable: !isLast } };
    return spec;
  }

  function saveButton(figure) {
    const save = async () => {
      for (const view of figure.views) {
        const href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(await view.toSVG())}`;
        element("a", { href, download: "chart.svg" }).click();
      }
    };
    return element("button", { type: "button", onclick: save }, "Save as SVG");
  }

  async function setUp(figure) {
    const { panels, config } = await unpacked(figure.dataset.chart);
    const [controls, holder] = figure.children;
    const datasets = datasetsOf(figure.closest("section"));
    const names = ["Dataset", ...distinct(panels.flatMap((panel) => Object.keys(panel.choices)))];
    const pickers = new Map(names.map((name) => [name, choicePicker(name)]));
    const save = saveButton(figure);
    controls.append(...pickers.values(), save);
    let isNear = false, drawn = "", queue = Promise.resolve();
    figure.views = [];

    function matching() {
      let left = datasets.length ? panels.filter((panel) => panel.dataset === chosen("Dataset", datasets)) : panels;
      for (const name of names) {
        const valueOf = (panel) => (name === "Dataset" ? panel.dataset : panel.choices[name]);
        const options = distinct(left.map(valueOf));
        const value = chosen(name, options);
        pickers.get(name).show(options, value);
        left = left.filter((panel) => valueOf(panel) === value);
      }
      return left.filter((panel) => !state.hidden.has(panel.algorithm));
    }

    async function draw(shown, room) {
      const places = shown.map(() => element("div"));
      const options = { actions: false, renderer: "svg", ast: true, mode: "vega-lite", logLevel: ONLY_ERRORS };
      const specs = shown.map((panel, at) => fitted(panel, config, room, shown.length === 1, at === shown.length - 1));
      const results = await Promise.all(specs.map((spec, at) => vegaEmbed(places[at], spec, options)));
      figure.views.forEach((view) => view.finalize());
      figure.views = results.map((result) => result.view);
      holder.replaceChildren(...places);
      save.hidden = shown.length !== 1;
    }

    function update() {
      const shown = matching();
      figure.closest(".block").hidden = !shown.length;
      const room = holder.clientWidth;
      const wanted = JSON.stringify([shown.map((panel) => panels.indexOf(panel)), [...state.hidden], state.highlight, room]);
      if (!isNear || !room || wanted === drawn) return;
      drawn = wanted;
      figure.setAttribute("aria-busy", "true");
      queue = queue.then(async () => {
        if (wanted !== drawn) return;
        await draw(shown, room);
        figure.dataset.drawn = "";
        figure.setAttribute("aria-busy", String(wanted !== drawn));
      });
    }

    // Only what is near the screen is drawn, so that a long page opens at once.
    const watch = (entries) => {
      isNear = entries.at(-1).isIntersecting;
      update();
    };
    new IntersectionObserver(watch, { rootMargin: "400px" }).observe(figure);
    addEventListener("resize", update);
    addEventListener("beforeprint", () => watch([{ isIntersecting: true }]));
    listeners.push(update);
    update();
  }

  document.body.classList.add("scripted");
  changed();
  all("figure").reduce((before, figure) => before.then(() => setUp(figure)), Promise.resolve());
})();
