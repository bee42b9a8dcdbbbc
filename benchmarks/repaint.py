"""From a click on ceil_mode to the repainted chart, beside a bare app; and hover.

On the Network page the click is on a fold of ResNet-50, or Enter gives it a size not yet traced.
"""

import importlib.metadata
import itertools
from functools import partial
from statistics import median, quantiles

from tests.support import serving

from .common import bare_app, print_table

ROUNDS, CLICKS = 15, 8
CASES = {
    "6×8": ("nn.MaxPool2d(3, stride=3, padding=1)", "1,1,6,8"),
    "144×4090": ("nn.MaxPool2d(13, stride=15, padding=(2, 4))", "1,144,4090"),
    "224×224": ("nn.MaxPool2d(3, stride=2, padding=1)", "1,1,224,224"),
}
GOAL, NETWORK_GOAL = 1.5, 2.5
CLICK_BOX = """document.querySelector('input[aria-label="ceil_mode"]').click()"""
PRESS_ENTER = """document.activeElement.dispatchEvent(
  new KeyboardEvent("keydown", { key: "Enter", keyCode: 13, bubbles: true }))"""
CLICK_FOLD = """{
  const texts = [...document.querySelectorAll(".labels text")];
  const name = texts.find((t) => t.textContent === "layer2.0");
  const { x, y } = name.getBoundingClientRect();
  name.dispatchEvent(new MouseEvent("click", { clientX: x + 4, clientY: y + 6, bubbles: true }));
}"""
# Both clocks stop after the first frame that shows the new chart.
TIME_CLICK = """async () => {
  const shown = () => document.querySelector("[data-painted]")?.dataset.painted
    ?? document.querySelector(".gtitle")?.textContent;
  const before = shown();
  const changed = new Promise((done) => {
    const observer = new MutationObserver(() => {
      if (shown() && shown() !== before) done(observer.disconnect());
    });
    observer.observe(document.body, { subtree: true, childList: true, attributes: true });
  });
  const start = performance.now();
  ACTION;
  await changed;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""
# Each move is sent as a frame begins, and timed until that frame has been laid out and painted.
TIME_HOVERS = """async () => {
  const stage = document.querySelector(".stridelens .stage");
  const { left, top, width, height } = stage.getBoundingClientRect();
  const times = [];
  for (let i = 0; i < 200; i++) {
    const clientX = left + width * ((i * 0.618) % 1), clientY = top + height * ((i * 0.271) % 0.85);
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    stage.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
    await new Promise((done) => setTimeout(done));
    times.push(performance.now() - start);
  }
  return times;
}"""


def _open(browser, url, ready):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(url)
    page.wait_for_selector(ready)
    page.wait_for_selector('input[aria-label="ceil_mode"]', state="attached")
    _clicks(page)
    return page


def _open_resnet(browser, app):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(app.url("network", shape="1,3,224,224"))
    source = importlib.metadata.distribution("torchvision").locate_file(
        "torchvision/models/resnet.py"
    )
    text = source.read_bytes() + b"\nmodel = resnet50()\n"
    file = {"name": "resnet.py", "mimeType": "text/plain", "buffer": text}
    page.locator("input[type=file]").set_input_files(file)
    page.wait_for_selector('[data-painted*="(1, 1000)"]')
    return page


def _new_sizes(page, sizes):
    times = []
    for size in itertools.islice(sizes, CLICKS):
        page.get_by_label("Input shape").fill(f"1, 3, {size}, {size}")
        times.append(_timed(page, PRESS_ENTER))
    return times


def _timed(page, action):
    page.wait_for_selector('[data-test-script-state="notRunning"]')
    page.wait_for_timeout(250)
    return page.evaluate(TIME_CLICK.replace("ACTION", action))


def _clicks(page, action=CLICK_BOX):
    return [_timed(page, action) for _ in range(CLICKS)]


def main():
    with serving.app() as app, bare_app() as bare, serving.chromium() as browser:
        pages = {"bare": _open(browser, bare.url(), ".gtitle")}
        for name, (call, shape) in CASES.items():
            pages[name] = _open(browser, app.url(call=call, shape=shape), "[data-painted]")
        resnet = _open_resnet(browser, app)
        network = {
            "ResNet-50, a fold": partial(_clicks, resnet, CLICK_FOLD),
            "ResNet-50, a new size": partial(_new_sizes, resnet, itertools.count(225)),
        }
        rounds = {name: partial(_clicks, page) for name, page in pages.items()} | network
        times = {name: [] for name in rounds}
        for _ in range(ROUNDS):
            for name, run in rounds.items():
                times[name] += run()
        base = median(times["bare"])
        rows = [("bare app", f"{base:.0f}", "1", "", "")]
        for name in CASES:
            hover = quantiles(pages[name].evaluate(TIME_HOVERS), n=20)[-1]
            taken = median(times[name])
            rows.append((name, f"{taken:.0f}", f"{taken / base:.2f}", GOAL, f"{hover:.1f}"))
        for name in network:
            taken = median(times[name])
            rows.append((name, f"{taken:.0f}", f"{taken / base:.2f}", NETWORK_GOAL, ""))
    print_table(("Input", "Repaint, ms", "Ratio", "Goal", "Hover, ms"), *rows)


if __name__ == "__main__":
    main()
