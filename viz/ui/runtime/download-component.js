// One download: fetch the file, hand it to the browser, and say so.

const FAILURE_SHOWN_MS = 8000;

async function save(data, status) {
  status.textContent = `${data.name}: saving…`;
  const response = await fetch(data.url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: data.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function report(error, data, status) {
  status.textContent = `${data.name} failed: ${error.message}. Try again.`;
  await new Promise((resolve) => setTimeout(resolve, FAILURE_SHOWN_MS));
}

// A rerun can mount this again at any time. The file is saved once, and the newest mount answers.
async function advance(component) {
  const { parentElement, data } = component;
  const download = ((window.stridelensDownloads ??= {})[data.id] ??= {});
  const status = (download.status ??= element("div", "download", parentElement));
  status.setAttribute("role", "status");
  parentElement.append(status);
  download.component = component;
  download.done ??= save(data, status).catch((error) => report(error, data, status));
  await download.done;
  if (download.component === component) component.setTriggerValue("ended", true);
}

export default function (component) {
  advance(component);
}
