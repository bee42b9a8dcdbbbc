"""What people stored with a release still opens whole."""

import json
from pathlib import Path
from urllib.parse import parse_qsl

from stridelens.ops.compute.samples import Tensors
from stridelens.viz.export.manifest import read_manifest
from stridelens.viz.export.options import Options
from stridelens.viz.learning import goals, numbers, practice
from stridelens.viz.learning.lessons import read_lesson
from stridelens.viz.scene.view import View
from stridelens.viz.state import link

from .ops.porting.test_vectors import replay_vector

STORED = Path(__file__).parent / "stored"
VIEW = View((1, 2, 3), (1, 1, 1), 1, "ramp", "ones", 3, 1, 1, 1, True, "zeros")


def test_a_link():
    query = (
        "call=F.conv1d%28x%2C+w%29&shape=1%2C1%2C3&weight=1%2C1%2C2&dtype=float64&window=1%2C2%2C3"
        "&focus=1%2C1%2C1&slice=1&values=ramp&weights=ones&seed=3&batch=1&channel=1&in_channel=1"
        "&shade=1&reading=zeros&data=1%2C-2.5%2Cinf&weight_data=4%2C5"
    )
    opened = link.read(dict(parse_qsl(query)))
    assert (opened.problem.layer().plan.output_shape, opened.view) == ((1, 1, 2), VIEW)
    assert [array.tolist() for array in opened.arrays[:2]] == [[1, -2.5, float("inf")], [4, 5]]


def test_a_seed_keeps_its_sample_values_and_its_quiz():
    plan = link.read({"call": "nn.MaxPool2d(1)", "shape": "1,1,1,5"}).problem.layer().plan
    assert Tensors(plan, "random").whole_input().ravel().tolist() == [22, -13, 1, 27, 18]
    assert practice.question("mixed", 1, 0).problem.call == 'F.pad(x, (3, 0), mode="reflect")'


def test_a_manifest():
    ((job, path),) = read_manifest(STORED / "manifest-1.toml")
    assert (path, job.view) == (STORED / "out" / "stamps.html", VIEW)
    assert job.options == Options("dark", 800, 1.5, False, False, 10)


def test_a_lesson():
    number, goal = read_lesson(STORED / "lesson-1.toml").steps
    assert numbers.answer(number) == 9
    assert goals.solution(goal).call == "F.conv2d(x, w, stride=(2, 1))"


def test_vectors():
    lines = (STORED / "vectors-1.jsonl").read_text().splitlines()
    assert len(lines) == 4
    for line in lines:
        replay_vector(json.loads(line))
