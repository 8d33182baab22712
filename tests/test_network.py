"""Each of the paper's equations, against a value worked out without torch."""

import math

import numpy as np
import pytest
import torch
from scipy import integrate, special, stats
from torch.utils.flop_counter import FlopCounterMode

from abrnet.nn import align, bayesian
from abrnet.nn.attention import RowFilters, ScaleAttention
from abrnet.nn.network import POOLED, ABRNet, Architecture, ChannelGate
from abrnet.nn.novelty import Novelty
from abrnet.training.equalise import equalised
from abrnet.training.schedule import cosine_schedule, paper_schedule
from abrnet.training.step import objective


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def values(tensor):
    return tensor.detach().double().numpy()


def parameters(**switches):
    return sum(weights.numel() for weights in ABRNet(Architecture(11, **switches)).parameters())


def test_the_network_is_the_size_of_the_papers():
    assert parameters() == pytest.approx(287_428, rel=0.02)
    assert parameters(align=False, attention=False, bayesian=False) == pytest.approx(249_995, rel=0.02)


def test_each_module_adds_what_its_layers_count():
    full = parameters()
    assert full - parameters(align=False) == (2 * 7 + 1) * 32 + (32 + 1) * 3
    assert full - parameters(attention=False) == 4 * (3 + 5 + 7 + 9) - 16 * 5 + (32 + 1) * 16 + (16 + 1) * 4
    assert full - parameters(bayesian=False) == (256 + 1) * 128 + 2 * (128 + 1) * 11


def test_a_window_costs_under_four_million_multiply_adds():
    with FlopCounterMode(display=False) as counter:
        ABRNet(Architecture(11)).eval()(torch.randn(1, 2, 128), 10)
    front = 18 * 32 * 2 * 7 + 32 * 3 + 128 * 32 * 2 * 9 + 32 * 16 + 16 * 4 + 4 * 32 + 64 * 32 * 32 * 2
    stages = [(32, 32, 48), (16, 48, 64), (8, 64, 96), (4, 96, 160)]
    backbone = sum(length * 3 * (before + width) * width for length, before, width in stages)
    head = 160 * 256 + 256 * 11 + 256 * 128 + 10 * 128 * 11
    assert counter.get_total_flops() // 2 == front + backbone + head < 4e6


def test_alignment_is_bounded_by_tanh():
    half = math.atanh(0.5)
    phase, gain, shift = align.bound(torch.tensor([[half, -half, half], [1e9, 1e9, -1e9], [0, 0, 0]]))
    assert values(phase).ravel() == pytest.approx([math.pi / 4, math.pi / 2, 0])
    assert values(gain).ravel() == pytest.approx([math.exp(-0.125), math.exp(0.25), 1])
    assert values(shift).ravel() == pytest.approx([0.5, -1, 0])


@pytest.mark.parametrize("shift", [-1.0, -0.3, 0.0, 0.75])
def test_alignment_rotates_scales_and_delays(shift):
    iq = torch.randn(1, 2, 128)
    found = values(align.transform(iq, *torch.tensor([0.7, 1.2, shift]).view(3, 1, 1, 1)))[0]
    turned = 1.2 * np.exp(0.7j) * (values(iq)[0, 0] + 1j * values(iq)[0, 1])
    expected = np.interp(np.arange(128) - shift, np.arange(-1, 129), np.pad(turned, 1))
    np.testing.assert_allclose(found[0] + 1j * found[1], expected, atol=1e-5)


def test_radioalign_starts_as_the_identity_and_all_three_estimates_can_learn():
    module, iq = align.RadioAlign(), torch.randn(4, 2, 128)
    aligned = module(iq)
    assert torch.equal(aligned, iq)
    (aligned * torch.randn_like(iq)).sum().backward()
    assert module.estimator.bias.grad.abs().min() > 0


def test_scale_attention_weighs_and_joins_four_branches():
    module, iq = ScaleAttention(8), torch.randn(1, 2, 128)
    torch.nn.init.normal_(module.branches.bias)
    assert [taps.shape[1] for taps in module.branches.taps] == [3, 5, 7, 9]
    biases = iter(values(module.branches.bias))
    branches = []
    for filters in module.branches.taps:
        pairs = [(taps, next(biases)) for taps in values(filters)]
        branches.append([np.correlate(row, taps, "same") + bias for taps, bias in pairs for row in values(iq)[0]])
    branches = np.maximum(branches, 0)
    w1, b1, w2, b2 = map(values, module.gate.parameters())
    weights = special.softmax(w2 @ np.maximum(w1 @ branches.mean(2).ravel() + b1, 0) + b2)
    np.testing.assert_allclose(
        values(module(iq))[0, :, 0], np.concatenate(weights[:, None, None] * branches), atol=1e-5
    )


def test_a_gate_scales_each_channel_by_what_the_whole_window_holds():
    gate, maps = ChannelGate(6), torch.randn(2, 6, 1, 9)
    w1, b1, w2, b2 = map(values, gate.parameters())
    weights = special.expit(np.maximum(values(maps).mean((2, 3)) @ w1.T + b1, 0) @ w2.T + b2)
    np.testing.assert_allclose(values(gate(maps)), values(maps) * weights[..., None, None], atol=1e-6)


def test_a_strided_stem_keeps_every_fourth_response():
    dense, strided, iq = RowFilters((3, 9), 4, 1), RowFilters((3, 9), 4, 4), torch.randn(2, 2, 128)
    strided.load_state_dict(dense.state_dict())
    np.testing.assert_allclose(values(strided(iq)), values(dense(iq))[..., ::4], atol=1e-5)


def test_the_head_adds_a_fifth_of_a_gaussian_residual():
    head, features = bayesian.Head(6, 3, 5), torch.randn(1, 6)
    torch.nn.init.normal_(head.residual.raw_spread)
    base_weight, base_bias, branch_weight, branch_bias, mean, raw_spread = map(values, head.parameters())
    hidden = np.r_[np.maximum(branch_weight @ values(features)[0] + branch_bias, 0), 1]
    logits = values(head(features, 40_000)[0])[:, 0]
    expected_mean = base_weight @ values(features)[0] + base_bias + 0.2 * hidden @ mean
    np.testing.assert_allclose(logits.mean(0), expected_mean, atol=0.01)
    np.testing.assert_allclose(logits.std(0), 0.2 * np.sqrt(hidden**2 @ np.log1p(np.exp(raw_spread)) ** 2), rtol=0.02)


def test_the_divergence_is_the_integral_against_the_mixture_prior():
    layer = bayesian.BayesianLinear(1, 1)
    layer.mean.data, layer.raw_spread.data = torch.tensor([[0.4], [-0.1]]), torch.tensor([[-1.0], [-3.0]])

    def exact(mean, raw_spread):
        posterior = stats.norm(mean, math.log1p(math.exp(raw_spread)))

        def integrand(weight):
            prior = (stats.norm.pdf(weight, 0, 1) + stats.norm.pdf(weight, 0, 0.1)) / 2
            return posterior.pdf(weight) * math.log(posterior.pdf(weight) / prior)

        return integrate.quad(integrand, *posterior.interval(1 - 1e-9))[0]

    assert layer(torch.zeros(1, 1), 200_000)[1].item() == pytest.approx(exact(0.4, -1) + exact(-0.1, -3), abs=0.01)


def test_the_loss_averages_cross_entropy_over_draws_and_adds_the_divergence():
    draws = torch.tensor([[[0.5, 0.5]], [[0.25, 0.75]], [[0.125, 0.875]]]).log() + 3
    loss = objective(draws, torch.tensor([[1.0, 0.0]]), torch.tensor(100.0), 5e-4)
    assert loss.item() == pytest.approx((1 + 2 + 3) / 3 * math.log(2) + 0.05)


def test_the_papers_schedule():
    schedule = paper_schedule(20)
    assert [schedule.rate_at(epoch) for epoch in (0, 13.9, 14, 19.9)] == pytest.approx([1e-3, 1e-3, 1e-4, 1e-4])
    assert [schedule.kl_weight_at(epoch) for epoch in (0, 15, 30, 99)] == pytest.approx([0, 2.5e-4, 5e-4, 5e-4])
    assert schedule.weight_decay == 1e-4
    assert paper_schedule(300).kl_warmup_epochs == 30
    assert [cosine_schedule(epochs).kl_warmup_epochs for epochs in (60, 90, 120)] == [20, 30, 30]


@pytest.mark.parametrize("off", [None, "align", "attention", "bayesian"])
@pytest.mark.parametrize("table", [{}, POOLED], ids=["strided", "pooled"])
def test_every_weight_gets_a_gradient_with_any_module_off(off, table):
    network = ABRNet(Architecture(11, **table, **{off: False} if off else {}))
    logits, divergence = network(torch.randn(4, 2, 128), 3)
    assert logits.shape == (1 if off == "bayesian" else 3, 4, 11)
    objective(logits, torch.eye(11)[:4], divergence, 5e-4).backward()
    assert all(weights.grad.isfinite().all() for weights in network.parameters())


@pytest.mark.parametrize("table", [{"depth": 2, "gated": True}, POOLED], ids=["strided", "pooled"])
def test_equalising_changes_the_weights_but_not_the_function(table):
    network, iq = ABRNet(Architecture(11, **table)), torch.randn(32, 2, 128)
    network(iq, 1)  # moves the batch norms' statistics off their defaults
    changed, name = equalised(network, iq), "backbone.1.shorten.0.weight"
    assert not torch.allclose(changed.get_parameter(name), network.get_parameter(name))
    np.testing.assert_allclose(values(changed.embed(iq)), values(network.embed(iq)), atol=1e-5)


def test_novelty_follows_correlations_that_no_single_feature_shows():
    mixing = torch.linalg.qr(torch.randn(16, 16))[0] * torch.logspace(-1, 1, 16)[:, None]
    training, held_out, fresh = torch.randn(3, 20_000, 16) @ mixing + 5
    novelty = Novelty.fitted(training, held_out)
    assert np.quantile(values(novelty(fresh)), [0.9, 0.99]) == pytest.approx([3e-4, 3e-3], rel=0.2)
    shuffled = fresh.gather(0, torch.rand(fresh.shape).argsort(0))  # each feature keeps its own distribution
    assert novelty(shuffled).median() > 0.5
