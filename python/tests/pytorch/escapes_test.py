"""Nothing escapes: random numbers, threads, processes, and the operators that we lack."""

import concurrent.futures
import multiprocessing

import numpy as np
import pytest
import samebits as sb
import torch
from processes import PATIENCE, output_of


def uniform(count, seed, draw):
    return np.asarray(sb.cpu().eval(sb.random_uniform([count], seed, draw))).tolist()


def test_random_numbers_are_philox_by_seed_and_draw(enabled):
    torch.manual_seed(7)
    assert torch.rand(300).tolist() == uniform(300, 7, 0)
    state = torch.get_rng_state()
    assert torch.empty(20, 15).T.uniform_().flatten().tolist() == uniform(300, 7, 1)
    own = torch.Generator().manual_seed(9)
    assert torch.rand(5, generator=own).tolist() == uniform(5, 9, 0)
    with torch.random.fork_rng():
        torch.randn(3)
    assert torch.rand(5).tolist() == uniform(5, 7, 2)
    torch.set_rng_state(state)
    assert torch.rand(5).tolist() == uniform(5, 7, 1)


D = torch.distributions


@pytest.mark.parametrize(
    "make",
    [
        lambda: D.Normal(1.0, 2.0),
        lambda: D.Normal(torch.tensor(1.0).double(), 2.0),
        lambda: D.Uniform(-1.0, 3.0),
        lambda: D.Bernoulli(0.3),
        lambda: D.Exponential(2.0),
        lambda: D.Geometric(0.2),
        lambda: D.Gamma(0.4, 1.0),
        lambda: D.Beta(2.0, 5.0),
        lambda: D.Poisson(37.0),
        lambda: D.Binomial(20, 0.3),
        lambda: D.OneHotCategorical(torch.tensor([0.2, 0, 0.8])),
    ],
)
def test_distributions_have_their_moments(make):
    with sb.torch.enabled(sb.cpu()):
        torch.manual_seed(0)
        law = make()
        x = law.sample([20000])
    assert ((x.mean(0) - law.mean).abs() <= 0.03 * law.stddev).all()
    torch.testing.assert_close(x.var(0), law.variance, rtol=0.1, atol=0)


def test_checkpoints_draw_the_same_masks_again(enabled):
    def gradient(call):
        torch.manual_seed(0)
        x = torch.ones(300, requires_grad=True)
        return torch.autograd.grad(call(torch.nn.Dropout(), x).square().sum(), x)[0]

    again = gradient(lambda f, x: torch.utils.checkpoint.checkpoint(f, x, use_reentrant=False))
    assert torch.equal(again, gradient(lambda f, x: f(x)))


def seeded():
    return torch.rand(300, generator=torch.Generator().manual_seed(3)).tolist()


def test_threads_are_covered(enabled):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: seeded(), range(8))) == [uniform(300, 3, 0)] * 8


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_processes_are_covered(enabled, method):
    x = torch.ones(300) * 2
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(seeded).get(PATIENCE) == uniform(300, 3, 0)
        assert pool.apply(torch.exp, [x]).equal(x.exp())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_loader_s_workers_see_the_device_s_values(enabled):
    data = torch.utils.data.TensorDataset(torch.arange(600.0).view(6, 100) * 2)
    batches = [x for [x] in torch.utils.data.DataLoader(data, 2, num_workers=2)]
    assert torch.cat(batches).flatten().tolist() == list(range(0, 1200, 2))


def test_what_we_lack_is_refused_by_name(enabled):
    with pytest.raises(sb.torch.unsupported, match="aten::linalg_eig"):
        torch.linalg.eig(torch.eye(3))
    with pytest.raises(sb.torch.unsupported, match="aten::_to_sparse"):
        torch.eye(3).to_sparse()


def test_every_core_operator_is_ours():
    from samebits.torch import _kernels

    def is_core(name):
        return torch.Tag.core in _kernels.overload_named(name).tags

    kernels = [(name, kernel) for name, key, kernel in _kernels._aten_kernels() if key == "CPU"]
    assert [name for name, kernel in kernels if is_core(name) and not hasattr(kernel, "rule")] == []


def test_pytorch_is_itself_again_after_a_block(backend):
    before = seeded(), torch.Tensor.numpy, torch.Generator, torch.backends.mkldnn.enabled
    with pytest.raises(ZeroDivisionError), sb.torch.enabled(backend):
        assert seeded() != before[0]
        1 / 0
    assert (seeded(), torch.Tensor.numpy, torch.Generator, torch.backends.mkldnn.enabled) == before


def test_a_loop_traces_nothing_and_keeps_its_memory(backend):
    program = f"""
        import torch
        from samebits.torch import _operators
        def resident():
            return int(open('/proc/self/statm').read().split()[1]) * 4096
        with sb.torch.enabled(sb.{"opencl" if isinstance(backend, sb.opencl) else "cpu"}()):
            model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Dropout())
            optimizer = torch.optim.AdamW(model.parameters())
            schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, 401)
            for step in range(400):
                if step == 3:
                    _operators.Formula = None
                if step == 100:
                    before = resident()
                optimizer.zero_grad()
                (loss := model(torch.randn(256, 64)).square().mean()).backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                loss.item()
            print(resident() - before)
    """
    assert int(output_of(program)) < 4 << 20
