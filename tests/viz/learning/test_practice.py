"""Answers are judged by PyTorch itself, ONNX's shape inference, or a rule stated here."""

import hashlib
import math

import numpy as np
import pytest
import torch

from stridelens.ops.compute.samples import Tensors
from stridelens.viz.learning import catalogue, goals, numbers, practice
from stridelens.viz.learning.attempts import Attempt
from tests.support import frameworks, onnx_tools

pytestmark = pytest.mark.framework


def _layer(question):
    return eval(question.problem.call, {"nn": torch.nn})


def _shape(problem):
    return tuple(map(int, problem.shape.split(",")))


def _rounded_up(pool, length):
    return math.ceil((length + 2 * pool.padding - pool.kernel_size) / pool.stride) + 1


def _size(question, x):
    if not question.system:
        return _layer(question)(x).shape[-1]
    pool = _layer(question)
    if question.system == "paddle":
        return _rounded_up(pool, x.shape[-1])
    node = (
        f"onnx.MaxPool(kernel_shape=[{pool.kernel_size}], strides=[{pool.stride}], "
        f"pads={[pool.padding] * 2}, ceil_mode=1)"
    )
    if question.system == "onnxruntime":
        return onnx_tools.run(node, x.numpy()).shape[-1]
    return onnx_tools.inferred_shape(node, x.numpy(), opset=21)[-1]


def _divisor(question, x):
    """The last output's derivative by a cell of its window is one over the divisor."""
    _layer(question)(x.requires_grad_())[0, 0, -1].backward()
    return round(1 / x.grad.max().item())


def _value(question, _):
    x = Tensors(question.plan(), question.values).whole_input()
    return frameworks.run_torch(question.problem.call, x)[0, 0, 0]


def _inputs(question, x):
    _layer(question)(x.requires_grad_())[0, 0].sum().backward()
    return np.count_nonzero(x.grad[0].abs().sum(1))


_JUDGES = {
    "size": _size,
    "divisor": _divisor,
    "value": _value,
    "inputs": _inputs,
    "parameters": lambda q, _: sum(p.numel() for p in _layer(q).parameters()),
    "pad-before": lambda q, _: _layer(q)._reversed_padding_repeated_twice[0],
    "pad-after": lambda q, _: _layer(q)._reversed_padding_repeated_twice[1],
}


def _torch_drops(problem):
    pool, x = eval(problem.call, {"nn": torch.nn}), torch.ones(_shape(problem))
    pool.stride = pool.stride or pool.kernel_size
    return pool(x).shape[-1] < _rounded_up(pool, x.shape[-1])


def _asked(topic, seeds):
    return [step for seed in range(seeds) for step in practice.round_of(topic, seed).steps]


@pytest.mark.parametrize("topic", practice.TOPICS)
def test_practice_is_varied_and_accepts_only_the_frameworks_answer(topic):
    asked = set(_asked(topic, 10))
    assert len(asked) > 15
    for question in asked:
        if question.is_goal:
            assert not _torch_drops(question.problem)
            assert _torch_drops(goals.solution(question))
            continue
        right = float(_JUDGES[question.ask](question, torch.ones(_shape(question.problem))))
        verdicts = [Attempt.at(question).checked(right + off).score.right for off in (-1, 0, 1)]
        assert verdicts == [False, True, False], question


def test_the_first_releases_links_give_the_same_questions():
    asked = [
        (q.prompt, q.problem.call, q.problem.shape, q.ask, q.system, q.vary)
        for topic in practice.TOPICS
        for q in _asked(topic, 5)
    ]
    assert hashlib.sha256(repr(asked).encode()).hexdigest()[:16] == "d74159bf31b95e24"


def _built_in(lesson):
    steps = catalogue.lessons()[lesson].steps
    return [(step, _layer(step), torch.ones(_shape(step.problem))) for step in steps]


def _readers(layer, x):
    """How many outputs each input cell has a part in."""
    return torch.autograd.functional.jacobian(layer, x).reshape(-1, x.numel()).ne(0)


def test_the_adaptive_lesson_agrees_with_pytorch():
    span, divisor, even, longer = _built_in("adaptive")
    assert numbers.answer(span[0]) == _readers(*span[1:])[1].sum()
    assert numbers.answer(divisor[0]) == _readers(*divisor[1:])[3].sum()
    x = torch.randn(_shape(goals.solution(even[0])))
    assert _readers(even[1], x).sum(0).unique().tolist() == [1]
    torch.testing.assert_close(even[1](x), torch.nn.AvgPool1d(3)(x))
    assert numbers.answer(longer[0]) == longer[1](longer[2]).shape[-1]


def test_the_checkerboard_lesson_agrees_with_pytorch():
    def is_flat(y):
        return bool(y.max() - y.min() < 1e-5)

    def output(layer, x, weight):
        layer.weight.data[:] = torch.tensor(weight)
        return layer(x)[0, 0]

    overlaps, even, pairs, resize, convolve = _built_in("checkerboards")
    assert numbers.answer(overlaps[0]) == output(*overlaps[1:], 1.0)[2, 2]
    solved = eval(goals.solution(even[0]).call, {"nn": torch.nn})
    flat = [is_flat(output(layer, even[2], 1.0)[3:-3, 3:-3]) for layer in (even[1], solved)]
    assert flat == [False, True]
    flat = [is_flat(output(*pairs[1:], w)[2:-2]) for w in ([1.0, 2, 3, 4], [1.0, 2, 4, 3])]
    assert flat == [False, True]
    x = Tensors(resize[0].plan(), "random").whole_input()
    assert numbers.answer(resize[0]) == frameworks.run_torch(resize[0].problem.call, x)[0, 0, 5]
    assert is_flat(output(convolve[1], resize[1](resize[2]), [1.0, -2, 7])[1:-1])
