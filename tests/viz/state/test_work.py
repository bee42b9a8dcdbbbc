"""The user's work changes as its actions say, and its home keeps it within bounds."""

from dataclasses import replace

import numpy as np
import pytest

from stridelens.ops.base.errors import Error
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.layers.problem import Problem
from stridelens.ops.reading.data.files import Data
from stridelens.viz.learning import catalogue
from stridelens.viz.state import home
from stridelens.viz.state.home import Home, Homes
from stridelens.viz.state.own import Own
from stridelens.viz.state.work import Work


def loaded(*arrays, call="nn.MaxPool2d(2)", dtype=""):
    work = Work(Problem(call, "1, 1, 6, 8", dtype=dtype))
    for array in arrays:
        work.load("input", Data(array, array.dtype.name), "a test")
    return work


def shown(work):
    return work.subject(work.plan()).tensors.whole_input()


def test_the_app_opens_on_the_first_example():
    assert Work().problem == next(iter(catalogue.examples().values())).problem


@pytest.mark.parametrize(
    ("narrow", "typed", "wide"),
    [
        ("int64", 2.5, "float32"),
        ("int64", np.inf, "float32"),
        ("uint8", -300, "int64"),
        ("float16", 200_000, "float32"),
        ("float32", 1e39, "float64"),
        ("int64", 7, "int64"),
    ],
)
def test_a_typed_value_widens_the_dtype(narrow, typed, wide):
    work = loaded(np.array([[1, 2], [3, 4]], narrow))
    work.set_values("input", np.array([[[[typed, 2], [3, 4]]]], float))
    assert (shown(work).dtype, shown(work).ravel().tolist()) == (wide, [typed, 2, 3, 4])
    assert len(work.remarks) == (narrow != wide)


@pytest.mark.parametrize(("first", "value"), [("int64", 2.5), ("float16", 200_000)])
def test_new_data_brings_its_own_dtype_and_takes_it_away(first, value):
    work = loaded(np.ones((2, 2), first), np.full((2, 2), value, "float32"))
    assert shown(work).ravel().tolist() == [value] * 4
    work = loaded(np.ones((2, 2), first))
    work.forget("input")
    assert work.problem.dtype == ""


def test_a_chosen_dtype_stays_and_what_it_cannot_hold_is_named():
    work = loaded(np.full((2, 2), 200_000, "float32"))
    work.pose(replace(work.problem, dtype="float16"))
    assert work.data_remarks(work.plan()) == ["Some values of your own input overflow float16."]
    work.forget("input")
    assert work.problem.dtype == "float16"
    with pytest.raises(Error, match=r"2\.5 does not fit in int64"):
        loaded(np.full((2, 2), 2.5), dtype="int64")


def test_data_follows_a_switch_into_another_layout():
    x, weight = np.random.default_rng(0).random((2, 2, 2, 5, 5), "float32")
    work = loaded(x, call="nn.Conv2d(2, 2, 5)")
    work.load("weight", Data(weight), "a test")
    work.switch(OPERATORS["keras.layers.Conv2D"], 2)
    moved_x, moved_weight, _ = work.own_arrays(work.plan())
    assert np.array_equal(moved_x, x.transpose(0, 2, 3, 1))
    assert np.array_equal(moved_weight, weight.transpose(2, 3, 1, 0))


def test_a_link_holds_small_data_and_owns_up_to_the_rest():
    small, large = loaded(np.eye(4)), loaded(np.eye(30))
    small.type_call("nn.MaxPool2d(9)")
    assert np.array_equal(Work.opened(small.query()).input.array[0, 0], np.eye(4))
    assert large.query() != loaded(np.eye(30)).query()
    copied = Work.opened(large.query())
    assert copied.input is None and "samples stand in" in copied.faults[0]


def heavy(megabytes):
    return Work(input=Own(np.broadcast_to(np.uint8(0), (megabytes * 2**20,))))


def test_a_home_forgets_its_oldest_data_first_and_counts_shared_data_once():
    kept, work = Home(), heavy(50)
    for step in range(5):
        kept.record({"step": str(step)}, work)
    assert kept.recalled({"step": "0"}, Work) == work
    for step in (5, 6):
        kept.record({"step": str(step)}, heavy(50))
    assert [step for step in range(7) if kept.recalled({"step": str(step)}, Work)] == [5, 6]


def test_a_home_has_a_bounded_number_of_entries():
    kept = Home()
    for step in range(400):
        kept.record({"step": str(step)}, Work())
        kept.table(int)[step] = step
    assert not kept.recalled({"step": "99"}, Work) and kept.recalled({"step": "100"}, Work)
    assert list(kept.table(int)) == list(range(100, 400))


def test_a_server_forgets_the_longest_unused_homes(monkeypatch):
    homes, kept = Homes(), [Home() for _ in range(7)]
    for each in kept:
        each.record({}, heavy(100))
        homes.keep(each)
    assert [bool(homes.hand_over(each.secret, Home())) for each in kept] == [False] * 2 + [True] * 5
    monkeypatch.setattr(home.time, "monotonic", lambda: 1e12)
    homes.keep(Home())
    assert not homes.hand_over(kept[-1].secret, Home())


def test_an_heir_gets_copies():
    homes, first, heir = Homes(), Home(), Home()
    first.parts[Work], first.table(list)["answers"] = Work(), [8]
    homes.keep(first)
    assert not homes.hand_over("a guess", heir) and homes.hand_over(first.secret, heir)
    heir.parts[Work].type_call("nn.MaxPool2d(2)")
    heir.table(list)["answers"].append(0)
    assert (first.parts[Work], first.table(list)) == (Work(), {"answers": [8]})


def tensors(work):
    return work.subject(work.plan()).tensors


def with_a_weight(call="nn.Conv1d(1, 2, 2)", weight=(0.5, 1, 2, 3)):
    work = Work(Problem(call, "1, 1, 4"))
    work.load("weight", Data(np.array(weight, float)), "a test")
    return work


def test_an_own_weight_has_a_bias_of_zero_until_one_is_given():
    work = with_a_weight()
    assert tensors(work).whole().bias.tolist() == [0, 0]
    assert "the bias is zero" in " ".join(work.data_remarks(work.plan()))
    assert tensors(Work.opened(work.query())).whole().bias.tolist() == [0, 0]
    work.load("bias", Data(np.array([[7.0], [-2]])), "a test")
    assert tensors(Work.opened(work.query())).whole().bias.tolist() == [7, -2]
    assert not work.data_remarks(work.plan())


def test_a_link_from_before_biases_keeps_its_numbers():
    work = Work.opened({"call": "nn.Conv1d(1, 2, 1)", "shape": "1,1,4", "weight_data": "3,4"})
    assert tensors(work).whole().bias.tolist() == [1, 2]


def test_typing_over_one_weight_changes_nothing_else():
    work = Work(Problem("nn.Conv1d(1, 2, 1)", "1, 1, 4"))
    work.set_values("weight", np.array([[[3.0]], [[4.0]]]))
    assert tensors(work).whole().bias.tolist() == [1, 2]


def test_a_bias_of_the_wrong_length_is_an_error_and_a_right_one_turns_the_bias_on():
    work = with_a_weight("nn.Conv1d(1, 2, 2, bias=False)")
    with pytest.raises(Error, match=r"3 values.*2 output channels"):
        work.load("bias", Data(np.ones(3)), "a test")
    assert work.bias is None
    work.load("bias", Data(np.ones(2)), "a test")
    assert work.problem.call == "nn.Conv1d(1, 2, 2)"


def test_pasted_integers_leave_a_fractional_weight_in_use():
    work = with_a_weight()
    work.load("input", Data(np.array([1, 2, 3, 4]), "int64"), "a test")
    assert tensors(work).whole().weight.ravel().tolist() == [0.5, 1, 2, 3]
    assert shown(work).ravel().tolist() == [1, 2, 3, 4]


def test_backward_keeps_the_weights():
    work = Work(Problem("nn.Conv2d(1, 1, 3)", "1, 1, 4, 4"))
    forward = tensors(work).whole_weight()
    work.look(direction="backward")
    np.testing.assert_array_equal(tensors(work).whole_weight(), forward)


@pytest.mark.parametrize("table", [(14, 9), (126, 1), (126,), (2, 63), (18, 7)])
def test_a_table_with_the_right_count_fills_the_typed_shape(table):
    work = Work(Problem("nn.MaxPool2d(2)", "1, 2, 7, 9"))
    work.load("input", Data(np.arange(126.0).reshape(table)), "a test")
    np.testing.assert_array_equal(shown(work), np.arange(126).reshape(1, 2, 7, 9))


def test_a_grid_of_another_shape_is_not_folded_into_the_typed_one():
    assert shown(loaded(np.ones((8, 6)))).shape == (1, 1, 8, 6)
