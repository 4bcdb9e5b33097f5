"""The poolproof command reads every .npy file that NumPy writes, and NumPy reads what it writes."""

import subprocess

import numpy as np
import pytest


def through_identity(layer, source, folder):
    subprocess.run(
        ["poolproof", "run", layer, "--input", source, "--out", folder / "y.npy"], check=True
    )
    return np.load(folder / "y.npy")


@pytest.mark.parametrize("code", ["f2", "f4", "f8", "i8", "i1", "u1"])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_form_of_a_file(code, byte_order, order, version, tmp_path):
    values = np.arange(120).reshape(2, 3, 4, 5).astype(byte_order + code, order=order)
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, values, version)
    layer = "avg_pool2d(1)" if code == "i8" else "max_pool2d(1)"
    result = through_identity(layer, tmp_path / "x.npy", tmp_path)
    assert result.dtype == np.dtype(code)
    np.testing.assert_array_equal(result, values)


def test_an_empty_file(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((0, 3, 4, 4), np.float32))
    assert through_identity("avg_pool2d(2)", tmp_path / "x.npy", tmp_path).shape == (0, 3, 2, 2)
