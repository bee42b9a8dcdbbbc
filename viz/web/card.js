// The card that says what the pointer is on.

// A line breaks best after punctuation, or before the sign of a sum, as in canvas/lettering.py.
const PHRASE_END = /(?<=[,;:.]) (?![−\d., ]{1,24}\))| (?=[+−=] )/;

function writeCard(card, lines) {
  card.replaceChildren();
  for (const line of lines) {
    const row = element("div", "", card);
    for (const phrase of line.split(PHRASE_END)) {
      if (row.firstChild) row.append(" ");
      element("span", "", row).textContent = phrase;
    }
  }
}
