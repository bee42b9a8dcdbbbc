// One download. The user's own browser draws its images, so the server needs nothing more installed.

const FAILURE_SHOWN_MS = 8000;

async function draw(data, status) {
  const Plotly = await loadPlotly(data.plotly);
  const images = [];
  for (const figure of JSON.parse(data.figures)) {
    status.textContent = `${data.name}: drawing ${images.length + 1} of ${data.count}…`;
    const { width, height } = figure.layout;
    images.push(await Plotly.toImage(figure, { format: data.format, width, height, scale: data.scale }));
  }
  status.textContent = `${data.name}: finishing…`;
  return ["drawn", images];
}

async function save(data, status) {
  status.textContent = `${data.name}: saving…`;
  const response = await fetch(data.url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: data.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return ["ended", true];
}

async function report(error, data, status) {
  status.textContent = `${data.name} failed: ${error.message}. Try again.`;
  await new Promise((resolve) => setTimeout(resolve, FAILURE_SHOWN_MS));
  return ["ended", true];
}

// A rerun can mount this again at any time. Each step runs once, and the newest mount answers.
async function advance(component) {
  const { parentElement, data } = component;
  const download = ((window.stridelensDownloads ??= {})[data.id] ??= {});
  const status = (download.status ??= element("div", "download", parentElement));
  status.setAttribute("role", "status");
  parentElement.append(status);
  download.component = component;
  const step = data.url ? save : draw;
  if (download.step !== step.name) {
    download.step = step.name;
    download.answer = step(data, status).catch((error) => report(error, data, status));
  }
  const answer = await download.answer;
  if (download.component === component) component.setTriggerValue(...answer);
}

export default function (component) {
  advance(component);
}
