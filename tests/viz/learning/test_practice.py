"""Answers are judged by PyTorch itself, ONNX's shape inference, or a rule stated here."""

import hashlib
import math

import numpy as np
import pytest
import torch

from stridelens.ops.compute.samples import Tensors
from stridelens.viz.learning import goals, practice
from stridelens.viz.learning.attempts import Attempt
from tests.support import frameworks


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
        return frameworks.run_onnx(node, x.numpy()).shape[-1]
    return frameworks.inferred_shape(node, x.numpy(), opset=21)[-1]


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
