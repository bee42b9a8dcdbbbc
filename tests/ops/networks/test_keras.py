"""Keras models and configurations, against what Keras was recorded to make of them."""

import json

import pytest

import stridelens
from tests.support.record_keras_models import BUILT, IMPORTS, PATH

RECORDED = json.loads(PATH.read_text())


@pytest.mark.parametrize("case", RECORDED["models"])
def test_a_model_has_kerass_shape_or_its_error(case):
    found = stridelens.trace(case["text"])
    if "message" in case:
        failure = found.to_dict()["failure"]
        assert failure["message"]
        assert failure["message"] in case["message"]
    else:
        assert found.output_shape == tuple(case["output_shape"]), found
    if "json" in case:
        assert stridelens.trace(case["json"]).output_shape == found.output_shape


def test_a_given_shape_replaces_the_declared_one():
    failing = next(case["text"] for case in RECORDED["models"] if "message" in case)
    found = stridelens.trace(failing, (2, 32, 16, 1))
    assert (found.steps[-1].name, found.output_shape) == ("mask", (2, 32, 16, 2))


@pytest.mark.parametrize("case", RECORDED["layers"], ids=lambda case: case["class_name"])
def test_a_layers_configuration_is_read_bare_or_with_its_class(case):
    wrapped = f"{{'class_name': '{case['class_name']}', 'config': {case['printed']}}}"
    for text in (case["printed"], wrapped):
        found = stridelens.explain(text, case["shape"])
        assert found.call.startswith(f"keras.layers.{case['class_name']}(")
        assert found.output_shape == tuple(case["output_shape"])


def test_a_pools_configuration_that_does_not_tell_its_kind_asks_for_it():
    with pytest.raises(stridelens.Error, match="class_name"):
        stridelens.explain("{'name': 'p1', 'pool_size': (2, 2)}", (1, 8, 8, 3))


def test_a_layers_dtype_may_be_a_librarys_name_for_it():
    found = stridelens.explain("layers.MaxPool2D(dtype=tf.float64)", (1, 8, 8, 3))
    assert found.call == 'keras.layers.MaxPooling2D(dtype="float64")'


@pytest.mark.parametrize("case", RECORDED["scripts"])
def test_a_script_works_exactly_where_kerass_does(case):
    found = stridelens.trace(case["text"])
    assert found.verdict == ("fails" if "raises" in case else "fits"), found.summary
    assert found.to_dict()["output_shape"] == case.get("output_shape")


@pytest.mark.parametrize("use", ["model.predict(data)", "model.fit(data, labels)", "model(data)"])
@pytest.mark.parametrize("model", BUILT.strip().split("\n")[:4])
def test_data_that_is_not_shown_leaves_the_declared_input(model, use):
    found = stridelens.trace(f"{IMPORTS}{model}\n{use}")
    assert (found.verdict, found.to_dict()["input_shape"]) == ("fits", [1, 6, 6, 1])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Sequential([Input((None, 3)), Flatten(), Dense(2)])", "sizes that are None"),
        ("Sequential([Input((4, 3)), LSTM(2, stateful=True)])", "fixed batch size"),
        ("keras.Model(x := Input((4, 3)), tf.reshape(x, (-1, 12)))", "Keras 3 needs keras.ops"),
    ],
)
def test_what_keras_may_reject_in_building_is_stated(text, said):
    assert said in stridelens.trace(f"model = {text}", (1, 4, 3)).summary


def test_the_fix_for_data_of_another_shape_is_the_declared_one():
    model = BUILT.strip().split("\n")[3]
    found = stridelens.trace(f"{IMPORTS}{model}\nout = model(np.ones((4, 7, 6, 1)))")
    assert found.failure.name == found.steps[0].name == "Input"
    (fix,) = found.fixes
    assert fix.model in [case["text"] for case in RECORDED["scripts"] if "raises" not in case]


def test_a_setting_that_is_changed_later_gives_no_answer():
    text = "model = Sequential([Input((4,)), Dense(1)])\nmodel.layers[-1].{}"
    assert stridelens.trace(text.format("units = 5")).verdict == "unknown"
    assert stridelens.trace(text.format("trainable = False")).verdict == "fits"
