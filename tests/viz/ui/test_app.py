"""The app's Python side, through Streamlit's own test harness."""

import html
import random

import pytest
from streamlit.testing.v1 import AppTest

from stridelens.ops.dialects import OPERATORS
from stridelens.ops.layers import controls, editing
from stridelens.ops.layers.layer import accepted
from stridelens.ops.layers.problem import Problem
from stridelens.viz.learning import catalogue
from tests.support.serving import ROOT


def opened(**query):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=60)
    app.query_params.update(query)
    return app.run()


def markup(app):
    """Without the hidden notes, which repeat much of what is shown."""
    bodies = (element.proto.body for element in app.get("html"))
    return " ".join(body for body in bodies if not body.startswith("<template"))


def words(app):
    text = markup(app)
    assert not app.exception and "an unexpected error" not in text, app.query_params
    return html.unescape(text)


def tabs(app):
    return next((each for each in app.segmented_control if each.label == "Tabs"), None)


def test_it_opens_on_a_dropped_window():
    assert "window 3 is dropped" in words(opened())


@pytest.mark.parametrize("title", catalogue.examples())
def test_every_tab_of_every_example(title):
    app = opened(
        **{key: text for key, text in vars(catalogue.examples()[title].problem).items() if text}
    )
    assert ("→" if tabs(app) else "No output") in words(app)
    for tab in tabs(app).key.split("-")[2:] if tabs(app) else ():
        assert "→" in words(tabs(app).set_value(tab).run())
        assert tab in app.query_params["tab"]


def test_unreadable_text_stays_and_no_old_result_is_shown():
    app = opened().text_area(key="call").set_value("nn.MaxPool2d(3,").run()
    assert app.text_area(key="call").value == "nn.MaxPool2d(3,"
    assert "never closed" in words(app) and "→" not in words(app)


def test_a_pasted_layer_gets_a_shape_that_suits_it_and_says_so():
    app = (
        opened().text_area(key="call").set_value("(conv1): Conv2d(3, 8, kernel_size=(3, 3))").run()
    )
    assert "(1, 3, 6, 8) → (1, 8, 4, 6)" in words(app)
    assert "(1, 1, 6, 8) does not suit" in words(app)


def test_a_broken_link_names_its_fault():
    assert "“six” is not a whole number" in words(opened(call="nn.MaxPool2d(2)", shape="1,six,8"))
    assert "do not fill (1, 2, 2)" in words(
        opened(call="nn.MaxPool2d(2)", shape="1,2,2", data="1,2")
    )


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=str)
def test_every_operator_has_a_valid_start_and_controls_that_hold_their_value(operator):
    for rank in (1, 2, 3):
        request = editing.starter(operator, rank)
        assert accepted(request)
        for index, field in enumerate(
            field for row in controls.rows(request) for field in row.fields
        ):
            changed = Problem.of(field.change(request, field.value + 1)).request()
            assert [f for row in controls.rows(changed) for f in row.fields][
                index
            ].value == field.value + 1


def _change_a_control(app, rng):
    controls = [
        *app.sidebar.number_input,
        *app.sidebar.checkbox,
        *(toggle for toggle in app.sidebar.toggle if not toggle.disabled),
        *app.sidebar.radio,
    ]
    menus = [*app.sidebar.selectbox, *app.sidebar.segmented_control]
    control = rng.choice(menus if rng.random() < 0.4 or not controls else controls)
    if control.type == "number_input":
        wanted = rng.choice([0, 1, 2, 2, 3, 3, 5, -1, 40, 5000])
        control.set_value(
            type(control.step if isinstance(control.value, float) else 1)(
                min(max(wanted, control.proto.min), control.proto.max)
            )
        )
    elif control.type in ("checkbox", "toggle"):
        control.set_value(not control.value)
    elif control.type == "selectbox":
        control.select_index(rng.randrange(len(control.options)))
    elif control.type == "radio":
        control.set_value(rng.choice(["stamp", "zeros"]))
    elif control.key == "direction":
        control.set_value(rng.choice(["forward", "backward"]))
    else:
        control.set_value(int(rng.choice(control.options)[0]))


@pytest.mark.long
@pytest.mark.parametrize("seed", range(6))
def test_a_random_walk_over_the_controls_meets_no_traceback(seed):
    rng, app = random.Random(seed), opened()
    for _ in range(60):
        _change_a_control(app, rng)
        words(app.run())
        # A control may rerun only part of the page; this draws all of it again.
        app.session_state["more"] = True
        words(app.run())
        if shown := tabs(app):
            words(shown.set_value(rng.choice(shown.key.split("-")[1:])).run())


def test_a_fix_is_a_button_that_applies_it():
    app = opened(call="nn.MaxPool2d(4, padding=(0, 3))", shape="1,8,8")
    assert app.button[0].label == "Use padding=(0, 2)"
    assert "(1, 8, 8) → (1, 2, 3)" in words(app.button[0].click().run())


@pytest.mark.parametrize(
    ("broken", "kept"),
    [
        ("viz.ui.panels.code_tab.draw", "(1, 8, 8) → (1, 4, 4)"),
        ("viz.ui.runtime.components.encoded_figure", "(1, 8, 8) → (1, 4, 4)"),
        ("viz.ui.widgets.inputs.draw_rows", "(1, 8, 8) → (1, 4, 4)"),
        ("viz.ui.pages.explore._answer", "could not be drawn"),
    ],
)
def test_an_unexpected_error_leaves_the_other_panels_and_the_work(monkeypatch, broken, kept):
    app = opened(call="nn.MaxPool2d(3)", shape="1,8,8", tab="code")
    with monkeypatch.context() as patch:
        patch.setattr(f"stridelens.{broken}", lambda *_: [][0])
        app.text_area(key="call").set_value("nn.MaxPool2d(2)  # mine").run()
        shown = markup(app.run())
    assert not app.exception and shown.count("an unexpected error") == 1 and kept in shown
    assert app.text_area(key="call").value == "nn.MaxPool2d(2)  # mine"
    assert tabs(app) and app.sidebar.selectbox
    assert "(1, 8, 8) → (1, 4, 4)" in words(app.run())


def test_an_action_that_fails_says_so_and_the_next_one_works(monkeypatch):
    monkeypatch.setattr("stridelens.viz.state.work.Work.type_call", lambda *_: [][0])
    app = opened(call="nn.MaxPool2d(3)", shape="1,8,8")
    app.text_area(key="call").set_value("nn.MaxPool2d(2)").run()
    assert any("That did not work" in element.proto.body for element in app.get("html"))
    app.run().text_input(key="shape").set_value("1,9,9").run()
    assert "(1, 9, 9) → (1, 3, 3)" in words(app)
