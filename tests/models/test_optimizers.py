import pytest
import torch

from dialoguebert.models.training.optimizers import Lamb, Muon, orthogonalized


def stepped(make, steps=3):
    torch.manual_seed(0)
    weights = [torch.nn.Parameter(torch.randn(shape)) for shape in ((24, 8), (24, 8), (8, 16))]
    start = [weight.detach().clone() for weight in weights]
    optimizer = make(weights)
    for _ in range(steps):
        for weight in weights:
            weight.grad = torch.randn_like(weight)
        optimizer.step()
    return start, [weight.detach() - before for weight, before in zip(weights, start, strict=True)]


def test_muon_matches_torchs_own_to_its_precision():
    _, ours = stepped(lambda weights: Muon([{"params": weights, "orthogonal": True, "lr": 0.1, "weight_decay": 0.1}]))
    _, theirs = stepped(lambda weights: torch.optim.Muon(weights, 0.1, 0.1, adjust_lr_fn="match_rms_adamw"))
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)


def test_orthogonalising_evens_out_singular_values():
    values = torch.linalg.svdvals(orthogonalized(torch.randn(2, 40, 8) * torch.logspace(-1, 0, 8), bf16=False))
    assert 0.6 < values.min() < values.max() < 1.3


def test_lamb_moves_each_matrix_by_a_share_of_its_own_size():
    start, moves = stepped(lambda weights: Lamb([{"params": weights, "lr": 0.01, "weight_decay": 0.01}]), steps=1)
    assert [float(move.norm() / weight.norm()) for weight, move in zip(start, moves, strict=True)] == pytest.approx(
        [0.01] * 3, rel=1e-3
    )


def test_lamb_goes_the_way_of_adam():
    _, ours = stepped(lambda weights: Lamb([{"params": weights, "lr": 0.01, "weight_decay": 0}]), steps=1)
    _, adams = stepped(lambda weights: torch.optim.Adam(weights, eps=1e-6), steps=1)
    torch.testing.assert_close(*([move / move.norm() for move in moves] for moves in (ours, adams)), atol=1e-3, rtol=0)
