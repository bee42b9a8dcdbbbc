"""The short cuts that make a repaint quick leave the same picture, link and history."""

import pytest
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.support.serving import FIGURE

from .driving import DEFAULT, address, enter, go_back, painted, query

FLOOR = "nn.MaxPool2d(3, stride=3, padding=1)"
SHAPES_AND_IMAGES = """(plot) => {
  const keys = ["d", "style", "href", "x", "y", "width", "height"];
  const nodes = plot.querySelectorAll(".shapelayer path, .imagelayer image");
  return [...nodes].map((node) => keys.map((key) => node.getAttribute(key)));
}"""


def toggle(page):
    page.get_by_text("ceil_mode", exact=True).click()


def test_an_edited_picture_is_the_one_that_its_link_opens(visit):
    page, has_image = painted(visit(call=FLOOR, shape="1,1,6,8")), []
    for shape in ("1,1,7,9", "1,1,224,224", "1,1,144,4090", "1,1,5,5"):
        enter(page, "Input shape", shape)
        expect(page.locator(".answer h1")).to_contain_text(f"({shape.replace(',', ', ')})")
        fresh = painted(visit(**query(page)))
        edited, opened = (
            each.locator(".plot").evaluate(SHAPES_AND_IMAGES) for each in (page, fresh)
        )
        assert edited == opened
        has_image.append(any(href for _, _, href, *_ in opened))
        fresh.close()
    assert has_image == [False, True, True, False]


def test_the_picture_follows_a_change_of_theme(visit):
    page = painted(visit(options={"color_scheme": "light"}))
    title = page.locator(f"{FIGURE} text").get_by_text("Output 3 × 3")
    expect(title).to_have_attribute("fill", "#1c2733")
    page.emulate_media(color_scheme="dark")
    expect(title).to_have_attribute("fill", "#eef2f6")


def test_markup_in_a_picture_stays_text(visit):
    name = "</template><img src=x>&lt;]]>-->"
    model = f"nn.Sequential(OrderedDict([({name!r}, nn.MaxPool2d(2))]))"
    page = painted(visit("network", model=model, shape="1,1,8,8"))
    expect(page.locator(".labels")).to_contain_text("</template><img")
    assert page.locator('[data-testid="stMain"] img').count() == 0


@pytest.mark.parametrize("embedding", [{}, {"embed": "true"}], ids=["alone", "embedded"])
def test_an_edit_and_its_undoing_that_arrive_together_leave_the_first_link(
    server, new_page, embedding
):
    page, bunch = new_page("about:blank"), None

    def connect(socket):
        def relay(message):
            if bunch is None:
                socket.send(message)
            else:
                bunch.append((socket, message))

        socket.connect_to_server().on_message(relay)

    def replies():
        ends = [ForwardMsg.FromString(message).script_finished for _, message in bunch]
        return ends.count(ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY)

    page.route_web_socket("**/stream", connect)
    page.goto(server.url(**embedding))
    painted(page).wait_for_url("**call=*")
    first, bunch = address(page), []
    for count in (1, 2):
        toggle(page)
        for _ in range(400):
            if replies() == count:
                break
            page.wait_for_timeout(50)
        assert replies() == count
    # However long the delivery takes, no timer can now write the address in between.
    page.evaluate("void (window.timer = setTimeout, window.setTimeout = () => 0)")
    for socket, message in bunch:
        socket.send(message)
    bunch = None
    page.wait_for_url(lambda url: "ceil_mode" not in url)
    page.keyboard.press("Shift")
    page.evaluate("void (window.setTimeout = timer)")
    assert address(page) == first
    go_back(page)
    painted(page, FLOOR)


def test_an_edit_clears_the_example_and_back_names_it_again(visit):
    page = painted(visit())
    menu = page.get_by_label("Example", exact=True)
    expect(menu).to_have_value("A window is dropped")
    toggle(page)
    expect(menu).to_have_value("")
    go_back(painted(page, FLOOR))
    painted(page, DEFAULT)
    expect(menu).to_have_value("A window is dropped")
