// Exports drawn by the user's own browser, so that the server needs nothing more installed.

function download(name, url) {
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
}

async function render({ data, setTriggerValue }, status) {
  const Plotly = await loadPlotly(data.plotly);
  const images = [];
  for (const figure of JSON.parse(data.figures)) {
    status.textContent = `Drawing ${images.length + 1} of ${data.count}…`;
    const { width, height } = figure.layout;
    images.push(await Plotly.toImage(figure, { format: data.format, width, height, scale: data.scale }));
  }
  status.textContent = "Finishing…";
  setTriggerValue("drawn", images);
}

export default function (component) {
  const { parentElement, data } = component;
  const status = parentElement.querySelector("small") ?? element("small", "", parentElement);
  status.setAttribute("role", "status");
  // A rerun, or a second mount, must not repeat a step.
  const step = `${data.id} ${Boolean(data.file)}`;
  if (window.stridelensExportStep === step) return;
  window.stridelensExportStep = step;
  if (data.file) {
    download(data.name, data.file);
    component.setTriggerValue("saved", true);
  } else {
    render(component, status).catch((error) => (status.textContent = `The export failed: ${error.message}`));
  }
}
