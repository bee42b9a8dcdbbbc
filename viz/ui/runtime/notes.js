// Notes are hidden texts on the page. They are read before the frame that they arrive in is shown,
// whereas Streamlit calls a component only after it.

const noteReaders = new Map();

function readNotes() {
  for (const [name, reader] of noteReaders) {
    const note = document.getElementById(`note-${name}`);
    if (!note || note === reader.note) continue;
    reader.note = note;
    reader.read(note.content.textContent);
  }
}

// `read` gets the note's present text, and each later one. It replaces any earlier reader.
function followNote(name, read) {
  noteReaders.set(name, { read });
  readNotes();
}

function listenToNotes() {
  new MutationObserver(readNotes).observe(document.body, { subtree: true, childList: true });
}
