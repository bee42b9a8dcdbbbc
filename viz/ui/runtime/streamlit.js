// What the picture needs from the Streamlit page around it.

function loadPlotly(url) {
  // Streamlit's own charts would replace window.Plotly, so the reference is kept apart.
  window.stridelensPlotly ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: url });
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      delete window.stridelensPlotly;
      reject(new Error("Plotly could not be loaded from the server. Reload the page."));
    };
    document.head.append(script);
  });
  return window.stridelensPlotly;
}

function themeOf(node) {
  const hex = getComputedStyle(node).getPropertyValue("--st-background-color").trim();
  return parseInt(hex.slice(3, 5), 16) < 128 ? "dark" : "light";
}
