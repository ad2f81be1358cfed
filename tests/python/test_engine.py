"""The Python engine's batches, losses, operators and failures."""

import pytest
import torch
from torch.nn import functional

from layerscope.engine import failures, microbatches, operators
from layerscope.engine.loss import Loss
from layerscope.helper.channel import Failure, Problem

WHOLE_BATCH = range(4)


def scores(*shape):
    return torch.randn(shape, requires_grad=True)


def loss_of(output, target=None, chunk=WHOLE_BATCH, vocabularies=(), called=()):
    loss = Loss({"vocabularies": vocabularies, "widens_scores": False}, set(called))
    return loss.compute(output, chunk, target, under_autocast=False)


@pytest.mark.parametrize(
    ("batch", "microbatch", "sizes"), [(5, 2, [2, 2, 1]), (4, 2, [2, 2]), (3, 8, [3]), (3, None, [3])]
)
def test_microbatches_cover_the_batch_in_order(batch, microbatch, sizes):
    chunks = microbatches.chunks_of(batch, microbatch)
    assert [len(chunk) for chunk in chunks] == sizes
    assert [sample for chunk in chunks for sample in chunk] == list(range(batch))


def test_class_numbers_give_cross_entropy_on_the_chunks_own_targets():
    output, target = scores(2, 3), torch.tensor([0, 0, 2, 1])
    assert loss_of(output, target, range(2, 4)) == functional.cross_entropy(output, target[2:])


def test_a_label_for_each_pixel_has_its_classes_in_the_channels():
    output, target = scores(4, 3, 5, 5), torch.randint(3, (4, 5, 5))
    assert loss_of(output, target) == functional.cross_entropy(output, target)


def test_real_targets_give_the_squared_error():
    output, target = scores(4, 3), torch.randn(4, 3)
    assert loss_of(output, target) == functional.mse_loss(output, target)


def test_the_size_of_the_vocabulary_tells_scores_from_hidden_states():
    output = scores(4, 2, 7)
    assert loss_of(output).item() == pytest.approx(output.square().mean().item())
    assert loss_of(output, vocabularies=[7]) == functional.cross_entropy(output.flatten(0, 1), torch.arange(8) % 7)


def test_a_models_own_loss_is_the_whole_loss():
    own = scores()
    assert loss_of((scores(4, 3), own), called=["aten::cross_entropy_loss"]) == own


def test_a_loss_in_16_bits_is_worked_out_in_32():
    assert loss_of(scores(4, 3).bfloat16()).dtype == torch.float32


@pytest.mark.parametrize(
    ("output", "target", "text"),
    [
        (scores(4, 3), torch.randn(4, 2), r"\(4x2\) do not fit the model's output \(4x3\)"),
        (torch.ones(4, 3), None, "nothing to train"),
    ],
)
def test_a_loss_that_cannot_be_made_says_why(output, target, text):
    with pytest.raises(Problem, match=text):
        loss_of(output, target)


def test_an_operator_is_found_by_its_overload():
    assert operators.find("torch.ops.aten.add.Tensor") is torch.ops.aten.add.Tensor


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("os.mkdir", "runs none of its Python"),
        ("torch.ops.aten.from_file.default", "reads or writes files"),
        ("torch.ops.aten.add.__class__", "does not have"),
        ("torch.ops.load_library.a.b", "does not have"),
    ],
)
def test_a_files_text_reaches_nothing_but_harmless_operators(target, text):
    with pytest.raises(Problem, match=text):
        operators.find(target)


@pytest.mark.parametrize(
    ("work", "kind"),
    [
        (lambda: torch.empty(1 << 60, dtype=torch.uint8), "memory"),
        (lambda: functional.embedding(torch.tensor([5]), torch.ones(2, 2)), "index"),
        (lambda: torch.ones(2, 3) @ torch.ones(2, 3), "model"),
    ],
)
def test_pytorchs_own_errors_get_their_kinds(work, kind):
    with pytest.raises(Failure) as raised, failures.located():
        work()
    assert raised.value.kind == kind


def test_an_error_in_torchscript_loses_its_traceback():
    unit = torch.jit.CompilationUnit("def product(x):\n    return x @ x\n")
    with pytest.raises(RuntimeError) as raised:
        unit.product(torch.ones(2, 3))
    assert failures.text_of(raised.value) == "mat1 and mat2 shapes cannot be multiplied (2x3 and 2x3)"
