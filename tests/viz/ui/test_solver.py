"""Asking in reverse on the Explore page."""

from playwright.sync_api import expect

from .driving import go_back, painted, query, reload, type_call
from .test_app import opened, words

POOL = {"call": "nn.MaxPool2d(3)", "shape": "1,1,8,8"}


def offered(app):
    return {b.label.replace("\\", ""): b for b in app.button if (b.key or "").startswith("way-")}


def test_the_first_screen_offers_nothing():
    app = opened(**POOL)
    assert app.text_input(key="output").value == "1, 1, 2, 2" and not offered(app)


def test_an_edited_output_offers_each_control_until_another_edit():
    app = opened(**POOL).text_input(key="output").set_value("1, 1, 3, 3").run()
    for label in ("ceil_mode=True", "padding=1", "stride=2"):
        assert "(1, 1, 8, 8) → (1, 1, 3, 3)" in words(offered(app)[label].click().run())
    app.text_input(key="shape").set_value("1, 1, 20, 20").run()
    assert app.text_input(key="output").value == "1, 1, 9, 9" and not offered(app)


def test_a_link_can_ask_and_no_answer_comes_with_other_ways():
    app = opened(call="nn.Conv1d(1, 1, 4, padding=?)", shape="1,1,8", output="1,1,8")
    assert "skips over it" in words(app) and "(1, 1, 7) with padding=1" in offered(app)
    offered(app)["F.pad(x, (1, 2)), then padding=0"].click().run()
    assert "(1, 1, 11) → (1, 1, 8)" in words(app) and "output of F.pad(x, (1, 2))" in words(app)


def test_a_question_that_lacks_or_garbles_its_output_says_so():
    app = opened(call="nn.MaxPool2d(?)", shape="1,1,8,8")
    assert "Type the output shape" in words(app)
    assert "“four” is not" in words(app.text_input(key="output").set_value("four").run())
    assert app.text_input(key="output").value == "four"


def test_an_invalid_call_can_be_asked_for_an_output():
    app = opened(call="nn.Conv2d(1, 1, 5)", shape="1,1,3,3")
    assert not app.text_input(key="output").disabled
    app.text_input(key="output").set_value("3, 3").run()
    assert "(1, 1, 3, 3) → (1, 1, 3, 3)" in words(offered(app)["padding=2"].click().run())


def test_an_unknown_batch_size_is_still_one():
    assert "(1, 1, 8, 8) → (1, 1, 2, 2)" in words(opened(call=POOL["call"], shape="?,1,8,8"))


def test_a_typed_mark_is_one_click_from_its_picture_and_outlives_back(server, new_page):
    page = painted(new_page(server.url(**POOL)))
    type_call(page, "nn.MaxPool2d(3, stride=?)")
    page.get_by_role("button", name="stride=4", exact=True).click()
    painted(page, "nn.MaxPool2d(3, stride=4)")
    page.wait_for_url(lambda url: "stride%3D4" in url)
    reload(page)
    page.get_by_role("button", name="stride=5", exact=True).click()
    painted(page, "nn.MaxPool2d(3, stride=5)")
    page.wait_for_url(lambda url: "stride%3D5" in url)
    go_back(page)
    go_back(page)
    expect(page.get_by_label("Call", exact=True)).to_have_value("nn.MaxPool2d(3, stride=?)")
    assert query(page)["output"] == "1, 1, 2, 2"
