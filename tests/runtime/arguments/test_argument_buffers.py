import dataclasses
import gc

import numpy as np
import pytest

import numetal as nm
from machine import has, needs
from runtime.support import STORAGES, library, timer_stopped

FLAT = """
struct Scene {
    device const float* inputs[2];
    device float* output;
    texture2d<float> image;
    sampler how;
    float2 gain;
    constant int* offsets;
};
kernel void render(constant Scene& scene, uint i [[thread_position_in_grid]]) {
    scene.output[i] = scene.inputs[0][i] * scene.gain.x + scene.inputs[1][i] * scene.gain.y +
                      scene.image.sample(scene.how, float2(0.5)).x + scene.offsets[i];
}
"""
NESTED = """
struct Span { device int* data; uint length; };
struct Job { int step; Span spans[2]; constant Span* extra; };
kernel void run(constant Job* jobs, uint j [[thread_position_in_grid]]) {
    for (uint s = 0; s < 2; ++s)
        for (uint i = 0; i < jobs[j].spans[s].length; ++i) jobs[j].spans[s].data[i] += jobs[j].step;
    jobs[j].extra[1].data[0] = jobs[j].extra[0].length;
}
"""


def scene(storage=None):
    return {
        "inputs": [nm.asarray([9.0, 1.0, 2.0], storage=storage)[1:], np.float32([3, 4])],
        "output": nm.zeros(2, nm.float32, storage=storage),
        "image": nm.Texture.from_array(np.float16([[100, 300]]), "r16float"),
        "how": nm.Sampler("linear"),
        "gain": (10, 1),
        "offsets": [1000, 2000],
    }


@pytest.mark.parametrize("storage", STORAGES)
def test_every_kind_of_member_is_resident_and_coherent(device, storage):
    needs("argument buffers")
    arguments = scene(storage)
    library(FLAT).render(arguments, threads=2)
    assert arguments["output"].tolist() == [1213, 2224]


def test_a_live_view_shows_what_is_written_through_a_member(device):
    needs("argument buffers")
    arguments = scene("managed")
    view = np.asarray(arguments["output"])
    np.asarray(arguments["inputs"][0])[0] = 5
    library(FLAT).render(dataclasses.make_dataclass("Scene", arguments)(**arguments), threads=2)
    assert view.tolist() == [1253, 2224]


def test_members_are_kept_alive(device):
    needs("argument buffers")
    arguments = scene() | {"inputs": [nm.asarray([1.0, 2.0]), nm.asarray([3.0, 4.0])]}
    output = arguments["output"]
    with timer_stopped(device):
        library(FLAT).render(arguments, threads=2)
        del arguments
        gc.collect()
        decoys = [nm.asarray([0.0, 0.0]) for _ in range(8)]
    assert (output.tolist(), decoys[0].tolist()) == ([1213, 2224], [0, 0])


def test_structs_nest_and_point_to_structs(device):
    data = nm.zeros(12, nm.int32, storage="managed")

    def job(step, start):
        spans = [{"data": data[at : at + 2], "length": 2} for at in (start, start + 2)]
        extra = [
            {"data": None, "length": 7 * step},
            {"data": data[start + 4 : start + 5], "length": 0},
        ]
        return {"step": step, "spans": spans, "extra": extra}

    jobs = [job(1, 0), job(2, 6)]
    if not has("tier 2 argument buffers"):
        with pytest.raises(nm.DeviceError, match="tier 1"):
            library(NESTED).run(jobs, threads=2)
        return
    library(NESTED).run(jobs, threads=2)
    assert data.tolist() == [1, 1, 1, 1, 7, 0, 2, 2, 2, 2, 14, 0]


def test_each_member_is_checked(device):
    good = scene()
    for change, reason in [
        ({"output": nm.zeros(2, nm.int32)}, r"'scene\.output' takes float.*astype"),
        ({"inputs": [good["output"], np.zeros(2)]}, r"'scene\.inputs\[1\]'.*float64"),
        ({"output": [1.0]}, r"'scene\.output' is a writable"),
        ({"image": nm.Texture((1, 1), "r8uint")}, r"'scene\.image'.*r8uint"),
        ({"how": good["image"]}, "nm.Sampler"),
        ({"inputs": [good["output"][1:], None]}, "overlap in part"),
        ({"gain": nm.zeros(2)}, "plain value"),
    ]:
        with pytest.raises(nm.ArgumentError, match=reason):
            library(FLAT).render(good | change, threads=2)
    with pytest.raises(nm.ArgumentError, match="dict or dataclass"):
        library(FLAT).render(nm.zeros(8, nm.uint64), threads=2)
