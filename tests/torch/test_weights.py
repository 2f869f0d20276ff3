"""Parameters are constants when no gradient is needed, and yet a call sees every change."""

import copy
import ctypes
import gc

import numpy as np
import pytest
import torch
from conftest import assert_close, compiled
from torch import nn


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def network():
    return nn.Sequential(nn.Linear(40, 30), nn.BatchNorm1d(30), nn.Linear(30, 5)).eval()


def replace_parameter(layer):
    layer.weight = nn.Parameter(torch.randn(30, 40))


def replace_data(layer):
    layer.weight.data = torch.randn(30, 40)


def write_through_numpy(layer):
    layer.weight.detach().numpy()[7, 3] = 9


CHANGES = [
    lambda layer: layer.weight.mul_(2),
    lambda layer: layer.weight.data[7, 3].add_(5),
    lambda layer: layer.load_state_dict(nn.Linear(40, 30).state_dict()),
    replace_parameter,
    replace_data,
    write_through_numpy,
]


def test_parameters_are_packed_once(kernels):
    model, x = network(), torch.randn(3, 40)
    fast = compiled(model)
    for _ in range(40):
        assert_close(fast(x), model(x))
        model[0].weight.data_ptr()  # which may write, but does not
    assert [len(inputs) for inputs in kernels] == [1]


@pytest.mark.parametrize("change", CHANGES)
def test_the_next_call_sees_a_change(change):
    model, x = network(), torch.randn(3, 40)
    fast, other = compiled(model), compiled(lambda x: model(x) + 1)
    fast(x), other(x)
    change(model[0])
    found = other(x) - 1, fast(x)
    assert_close(found, (model(x), model(x)))


def lent(layer):
    return layer.weight.detach().numpy()


def borrowed(layer):
    layer.weight.data = torch.from_numpy(array := layer.weight.detach().numpy().copy())
    return array


def shared(layer):
    return layer.weight.share_memory_().data


def exported(layer):
    return np.from_dlpack(layer.weight.detach())


def exported_itself(layer):
    return torch.from_dlpack(torch.utils.dlpack.to_dlpack(layer.weight))


@pytest.mark.parametrize("alias_of", [lent, borrowed, shared, exported, exported_itself])
@pytest.mark.parametrize("calls_before", [0, 1])
def test_only_a_weight_that_others_can_write_to_is_an_input(kernels, alias_of, calls_before):
    model, x = network(), torch.randn(3, 40)
    fast = compiled(model)
    for _ in range(calls_before):
        fast(x)
    alias = alias_of(model[0])
    for _ in range(20):
        assert_close(fast(x), model(x))
        alias[7, 3] += 1
    assert len(kernels[-1]) == 2


def test_an_array_that_is_gone_leaves_a_weight_constant(kernels):
    model, x = network(), torch.randn(3, 40)
    fast = compiled(model)
    for _ in range(3):
        assert lent(model[0]).any()
        assert_close(fast(x), model(x))
    assert [len(inputs) for inputs in kernels] == [1]


def test_tensors_that_share_its_memory_leave_a_weight_constant(kernels):
    model, x = network(), torch.randn(3, 40)
    state, row = model.state_dict(), model[0].weight.data[7]
    fast = compiled(model)
    for alias in (state["2.weight"], row):
        assert_close(fast(x), model(x))
        alias += 1
    assert_close(fast(x), model(x))
    assert len(kernels[0]) == 1


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_model_that_was_just_trained_is_constant(kernels, mode):
    model, x = network(), torch.randn(3, 40)
    with torch.enable_grad():
        (loss := model(x).sum()).backward()
    with mode():
        assert_close(compiled(model)(x).sum(), loss)
    assert [len(inputs) for inputs in kernels] == [1]


def test_a_view_made_without_gradients_leaves_a_weight_constant(kernels):
    model, x = network(), torch.randn(3, 40)
    view = model[0].weight.t()
    assert view.requires_grad
    assert_close(compiled(model)(x), model(x))
    assert [len(inputs) for inputs in kernels] == [1]


def test_a_model_that_is_called_from_inside_an_operator():
    model, x = network(), torch.randn(3, 40)
    fast = compiled(model)

    @torch.library.custom_op("texc_tests::inner", mutates_args=())
    def inner(x: torch.Tensor) -> torch.Tensor:
        return fast(x)

    assert_close(inner(x), model(x))


def test_a_weight_is_packed_once_its_export_is_gone(kernels):
    model, x = network(), torch.randn(3, 40)
    fast, alias = compiled(model), exported(model[0])
    fast(x)
    alias[7, 3] += 1
    del alias
    for _ in range(20):
        assert_close(fast(x), model(x))
    assert len(kernels[0]) == 2
    assert len(kernels[-1]) == 1


def test_a_storage_is_resized_once_its_address_is_taken():
    model, x = network(), torch.randn(3, 40)
    fast, weight = compiled(model), model[0].weight
    fast(x)
    weight.data_ptr()
    weight.untyped_storage().resize_(2 * weight.nbytes)
    weight.data.mul_(2)
    assert_close(fast(x), model(x))


def test_new_values_through_a_kept_address():
    model, x = network(), torch.randn(3, 40)
    fast, address = compiled(model), model[0].weight.data_ptr()
    for values in torch.randn(3, 30, 40):
        ctypes.memmove(address, values.data_ptr(), values.nbytes)
        assert_close(fast(x), model(x))


def test_a_mapped_file_that_is_written_over(tmp_path):
    model, x, path = network(), torch.randn(3, 40), tmp_path / "the weights.pt"
    torch.save(network().state_dict(), path)
    model.load_state_dict(torch.load(path, mmap=True), assign=True)
    fast = compiled(model)
    fast(x)
    torch.save(network().state_dict(), path)
    assert_close(fast(x), model(x))


def test_a_mapped_file_that_is_written_through_another_mapping(tmp_path):
    model, x, path = network(), torch.randn(3, 40), tmp_path / "weights.pt"
    torch.save(model.state_dict(), path)
    offset = path.read_bytes().find(lent(model[0]).tobytes())
    model.load_state_dict(torch.load(path, mmap=True), assign=True)
    fast, mapped = compiled(model), np.memmap(path, np.float32, "r+", offset, (30, 40))
    for values in torch.randn(3, 30, 40):
        mapped[:] = values
        assert_close(fast(x), model(x))


def test_a_mapped_file_is_constant_until_it_is_written_to(kernels, tmp_path):
    model, x = network(), torch.randn(3, 40)
    torch.save(network().state_dict(), tmp_path / "weights.pt")
    model.load_state_dict(torch.load(tmp_path / "weights.pt", mmap=True), assign=True)
    fast, array = compiled(model), lent(model[0])
    for _ in range(3):
        assert_close(fast(x), model(x))
    assert [len(inputs) for inputs in kernels] == [1]
    for _ in range(20):
        array[7, 3] += 1
        assert_close(fast(x), model(x))


def test_weights_beside_an_operator_with_an_effect(kernels):
    model = nn.Linear(4, 4)

    def function():
        return torch.linalg.inv(model(model.weight) + 9 * torch.eye(4))

    assert_close(compiled(function)(), function())
    assert kernels[0] == ()


def test_a_change_in_inference_mode():
    with torch.inference_mode():
        model, x = network(), torch.randn(3, 40)
        fast = compiled(model)
        fast(x)
        model[1].running_mean[2] += 1
        assert_close(fast(x), model(x))


def test_weights_that_keep_changing_are_inputs_until_they_settle(kernels):
    model, x = network(), torch.randn(3, 40)
    fast = compiled(model)
    for step in range(80):
        assert_close(fast(x), model(x))
        if step < 40:
            model[2].bias += 1
    assert [len(inputs) for inputs in kernels] == [1, 9, 1]


def test_modules_that_share_a_graph_keep_their_own_weights(kernels):
    models, x = [network(), network()], torch.randn(3, 40)
    fast = compiled(lambda model, x: model(x))
    for _ in range(30):
        for model in models:
            assert_close(fast(model, x), model(x))
    assert len(kernels) == 3
    for _ in range(10):  # a new one may lie where an old one did
        models[1] = None
        gc.collect(0)
        models[1] = network()
        assert_close(fast(models[1], x), models[1](x))


def test_buffers_that_the_model_changes():
    model, x = network().train(), torch.randn(3, 40)
    twin = copy.deepcopy(model)
    fast = compiled(twin)
    for _ in range(3):
        assert_close(fast(x), model(x))
    assert_close(twin.state_dict(), model.state_dict())
