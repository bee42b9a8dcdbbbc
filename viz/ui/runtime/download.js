// One download: gather its pieces, ask for the next, and hand the whole to the browser.

const downloads = new Map();

function save(pieces, name) {
  const href = URL.createObjectURL(new Blob(pieces));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function download(parent, { id, name, size, start }, piece) {
  const status = parent.querySelector(".download") ?? element("div", "download", parent);
  status.setAttribute("role", "status");
  status.textContent = `Saving ${name}…`;
  if (!downloads.has(id)) downloads.set(id, new Map());
  const pieces = downloads.get(id);
  // A rerun can bring a piece again, even after the file is saved.
  if (!pieces || pieces.has(start)) return;
  pieces.set(start, piece);
  if (start + piece.length >= size) {
    downloads.set(id, null);
    save([...pieces.values()], name);
  }
  send(id, start + piece.length);
}
