// Unpacks Plotly, and draws the learning curves with it.
(async () => {
  const packed = Uint8Array.from(atob(document.getElementById("plotly").textContent), (byte) => byte.charCodeAt(0));
  const library = document.createElement("script");
  library.textContent = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(library);

  const PAPER_WIDTH = 680;
  const LEAST_WIDTH = 240;
  const LIGHT = { page: "#fff", ink: "#1c1c1c", rule: "#ddd" };
  const charts = JSON.parse(document.getElementById("data").textContent);
  const across = document.getElementById("across");
  const training = document.getElementById("training");

  // Plotly reads tags in a label, and placeholders in a template. It turns these entities back into text.
  const asText = (words) => words.replace(/[&<>%]/g, (letter) => `&#${letter.charCodeAt(0)};`);

  function traces(chart, series, width) {
    const line = series[across.value];
    const isTraining = series.second && chart.second_is === "training";
    if (isTraining && !training.checked) return [];
    const name = series.label + (series.second ? `, ${chart.second_is}` : "");
    const wrapped = name.match(new RegExp(`.{1,${Math.floor(width / 9)}}`, "gsu")).map(asText).join("<br>");
    const format = chart.percent ? ".1~%" : ",.4~r";
    const spread = ` (%{customdata[0]:${format}} to %{customdata[1]:${format}}, %{customdata[2]} runs)`;
    const shared = { x: line.x, legendgroup: name, mode: "lines" };
    const mean = {
      ...shared,
      y: line.mean,
      name: wrapped,
      mode: (chart.main.startsWith("check_") && !isTraining && line.x.length < 40) || line.x.length === 1 ? "lines+markers" : "lines",
      line: { color: series.color, width: isTraining ? 1 : 2, dash: series.second ? "dash" : "solid" },
      customdata: line.x.map((_, index) => [line.low[index], line.high[index], line.runs[index]]),
      hovertemplate: `${wrapped}: <b>%{y:${format}}</b>${series.runs > 1 ? spread : ""}<extra></extra>`,
    };
    if (series.runs === 1 || isTraining) return [mean];
    const edge = { ...shared, line: { width: 0 }, showlegend: false, hoverinfo: "skip" };
    return [{ ...edge, y: line.low }, { ...edge, y: line.high, fill: "tonexty", fillcolor: `${series.color}30` }, mean];
  }

  function draw(chart, width, colors) {
    const data = chart.series.flatMap((series) => traces(chart, series, width));
    // The legend gets room of its own, so that a dozen groups do not squeeze the plot.
    const entries = data.filter((trace) => trace.name).map((trace) => trace.name.split("<br>"));
    const longest = Math.max(1, ...entries.flat().map((line) => line.length));
    const columns = Math.max(Math.floor((width - 70) / (7 * longest + 50)), 1);
    const legendHeight = 20 * Math.ceil(entries.flat().length / columns) + 10;
    const plotHeight = chart === charts[0] && width > 700 ? 320 : 230;
    const axis = { gridcolor: colors.rule, zerolinecolor: colors.rule, automargin: true };
    const layout = {
      width,
      height: 40 + plotHeight + 50 + legendHeight,
      margin: { l: 55, r: 15, t: 40, b: 50 + legendHeight },
      title: { text: chart.title, x: 0, xref: "paper", font: { size: 16 } },
      font: { color: colors.ink, size: 13, family: "system-ui, sans-serif" },
      paper_bgcolor: colors.page,
      plot_bgcolor: colors.page,
      xaxis: { ...axis, title: { text: across.value, standoff: 4 }, tickformat: "~s", hoverformat: ",.0f", rangemode: "tozero" },
      yaxis: { ...axis, ...(chart.percent ? { tickformat: ".0%", range: [-0.03, 1.03] } : {}) },
      showlegend: true,
      legend: { orientation: "h", x: 0, y: -50 / plotHeight, yanchor: "top", tracegroupgap: 0, maxheight: 1 },
      hovermode: "x unified",
      hoverlabel: { bgcolor: colors.page },
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must be able to scroll the page
    };
    return Plotly.react(chart.name, data, layout, { displayModeBar: false });
  }

  function drawForScreen() {
    const style = getComputedStyle(document.documentElement);
    const colors = Object.fromEntries(Object.keys(LIGHT).map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
    const widthOf = (chart) => Math.max(document.getElementById(chart.name).parentNode.clientWidth, LEAST_WIDTH);
    return Promise.all(charts.map((chart) => draw(chart, widthOf(chart), colors)));
  }

  for (const chart of charts) {
    const save = () => Plotly.downloadImage(chart.name, { format: "png", scale: 2, filename: chart.name });
    document.getElementById(chart.name).nextElementSibling.addEventListener("click", save);
  }
  for (const control of [across, training]) control.addEventListener("change", drawForScreen);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => matchMedia("screen").matches && drawForScreen());
  addEventListener("resize", () => matchMedia("screen").matches && drawForScreen());
  addEventListener("beforeprint", () => charts.forEach((chart) => draw(chart, PAPER_WIDTH, LIGHT)));
  addEventListener("afterprint", drawForScreen);

  // With hardly a check so far, training's episodes are all that there is to see.
  training.checked = charts[0].series.every((series) => series.second || series.steps.x.length < 2);
  await drawForScreen();
  document.body.dataset.drawn = "true";
})();
