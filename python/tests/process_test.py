"""The package within a process: other threads, signals, forks, exits, and no OpenCL at all."""

import os
import signal
import subprocess
import textwrap
import time

import pytest
from processes import PATIENCE, command, growth_of, output_of

WITHOUT_OPENCL = """
    assert sb.cpu().item(sb.arange(4).sum()) == 6 and sb.oracle().item(sb.arange(3).sum()) == 3
    assert "libOpenCL" not in open("/proc/self/maps").read()
    assert sb.devices() == [] and isinstance(sb.best_backend(), sb.cpu)
    try:
        sb.opencl()
    except sb.error as fault:
        print(fault)
"""


def test_it_works_with_no_driver(tmp_path):
    hidden = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None, "SAMEBITS_DEVICE": None}
    assert "no OpenCL device was found" in output_of(WITHOUT_OPENCL, **hidden)


def test_a_fall_to_the_cpu_is_not_silent(tmp_path):
    program = """
        import warnings
        sb._core.missing_gpu_advice = lambda: "register the driver"
        with warnings.catch_warnings(record=True) as seen:
            assert isinstance(sb.best_backend(), sb.cpu)
        print(*[f"{x.filename}: {x.message}" for x in seen])
    """
    hidden = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None}
    assert "<string>: samebits: register the driver" in output_of(
        program, SAMEBITS_DEVICE=None, **hidden
    )
    assert output_of(program, SAMEBITS_DEVICE="cpu", **hidden) == "\n"


def test_it_works_with_no_loader(tmp_path):
    (tmp_path / "libOpenCL.so.1").touch()  # This is found first, and does not load.
    folders = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '/usr/lib')}"
    output = output_of(WITHOUT_OPENCL, LD_LIBRARY_PATH=folders, SAMEBITS_DEVICE=None)
    assert "libOpenCL.so.1, was not found" in output


def test_the_host_works_in_a_forked_child():
    program = """
        import warnings; warnings.simplefilter("ignore", DeprecationWarning)
        cpu, gpu, total = sb.cpu(threads=3), sb.opencl(), sb.random_uniform(10**7, 0).sum()
        before, kept = cpu.item(total), gpu.upload([1])
        if os.fork() == 0:
            print(all(on.item(total) == before for on in (cpu, sb.cpu(), sb.best_backend())))
            try:
                gpu.download(kept)
            except sb.error as fault:
                print("forked" in str(fault))
            sys.exit()
        print(os.wait()[1])
    """
    assert output_of(program, SAMEBITS_DEVICE=None).split() == ["True", "True", "0"]


def test_a_child_can_plan_whatever_its_parents_threads_were_doing():
    program = """
        import signal, warnings; warnings.simplefilter("ignore", DeprecationWarning)
        from onnx import parser
        nodes = " ".join(f"x{i + 1} = Softmax(x{i})" for i in range(300))
        text = '<ir_version: 9, opset_import: ["": 19]> g (float[n] x0) => (float[n] x300) {%s}'
        model = parser.parse_model(text % nodes).SerializeToString()
        net = sb.onnx.InferenceSession(model, backend=sb.cpu())
        def plan():
            for n in range(2, 10**6):
                net.run(None, {"x0": np.ones(n, "f")})
        threading.Thread(target=plan, daemon=True).start()
        for _ in range(10):
            time.sleep(0.03)
            if os.fork() == 0:
                signal.alarm(10)
                os._exit(int(net.run(None, {"x0": [5.0]})[0][0] != 1))
            print(os.wait()[1], end="")
    """
    assert output_of(program) == "0" * 10


def test_programs_are_saved_while_other_threads_launch_them(tmp_path):
    program = """
        backends = sb.opencl(), sb.opencl()
        x = np.ones((1 << 22,), "f")
        def work(on, k):
            y, f = on.upload(x), on.configure(lambda y, n: sum([y] * n, y))
            for n in range(1, 5):
                results = [f(y, n) for _ in range(20)]
                assert results[-1].item(0) == n + 1
        threads = [threading.Thread(target=work, args=(backends[k % 2], k)) for k in range(6)]
        for thread in threads:
            thread.start()
            time.sleep(0.05)
        for thread in threads:
            thread.join()
    """
    output_of(program, SAMEBITS_CACHE_DIR=tmp_path / "ours", POCL_CACHE_DIR=tmp_path / "pocl")
    assert len(list(tmp_path.glob("ours/*.bin"))) == 4


@pytest.mark.parametrize("name", ["cpu", "oracle"])
def test_the_environment_can_name_the_host(name):
    assert output_of("print(type(sb.best_backend()).__name__)", SAMEBITS_DEVICE=name) == name + "\n"


GATHERS = """
    from onnx import numpy_helper, parser
    model = parser.parse_model('''<ir_version: 9, opset_import: ["": 19]>
        g (float[n, 768] x) => (float[n, 768] y) <int64[1] zero = {0}> {
            n = Shape<end = 1>(x)
            some = Slice(ids, zero, n)
            rows = Gather(table, some)
            y = Add(x, rows)
        }''')
    weights = {"ids": np.arange(2000), "table": np.ones((2000, 768), "f")}
    model.graph.initializer.extend(numpy_helper.from_array(x, k) for k, x in weights.items())
    net = sb.onnx.InferenceSession(model.SerializeToString(), backend=sb.cpu())
"""
CHAINS = """
    cpu = sb.cpu()
    def chain(x):
        for _ in range(100):
            x = sb.softmax(x, 0)
        return x
"""
GROWTHS = {
    "fixed work": (
        GATHERS,
        "for n in range(1000, 1400): net.run(None, {'x': np.ones((n, 768), 'f')})",
    ),
    "plans": (CHAINS, "for n in range(2, 500): cpu.eval(chain(sb.ones(n, 'f')))"),
    "constants": (
        "f = sb.configure(lambda x: x + np.ones((len(x), len(x)), 'f'))",
        "for n in range(1000, 1100): f(np.ones(n, 'f'))",
    ),
    # One slice of scores has 268 MB.
    "attention": ("q = sb.cpu().eval(sb.ones((8, 8192, 2), 'f'))", "sb.attention(q, q, q).copy()"),
}


@pytest.mark.parametrize("name", GROWTHS)
def test_memory_is_bounded(name):
    assert growth_of(*GROWTHS[name]) < (600e6 if name == "attention" else 200e6)


def test_kernels_are_kept_in_the_users_cache(tmp_path):
    program = """
        steps = []
        gpu = sb.opencl(on_build=lambda done, so_far: steps.append(done))
        gpu.download(gpu.upload([1]) + 1)
        print(*gpu.programs(), bool(steps))
    """
    variables = {"XDG_CACHE_HOME": tmp_path, "SAMEBITS_CACHE_DIR": None}
    assert output_of(program, **variables) == "1 0 True\n"
    assert output_of(program, **variables) == "0 1 False\n"
    assert len(list(tmp_path.glob("samebits/*.bin"))) == 1
    off = program.replace("opencl(", "opencl(cache_dir='', ")
    assert output_of(off, **variables) == "1 0 True\n"


LOOP = """
    from onnx import parser
    model = parser.parse_model('''<ir_version: 9, opset_import: ["": 19]> g (int64 n) => (float y) {
        zero = Constant<value_float = 0.0>()
        y = Loop(n, , zero) <body = turn (int64 i, bool go, float x) => (bool again, float z) {
            again = Identity(go)
            z = Cos(x)
        }>
    }''')
    net = sb.onnx.InferenceSession(model.SerializeToString(), backend=on)
    endless = lambda: net.run(None, {"n": 10**15})
"""
SUM = "endless = lambda: on.eval(sb.random_uniform(10**15, 0).sum())"
WINDOW = "endless = lambda: on.eval(sb.max_pool(sb.arange(10**8), axes=0, size=10**7))"
PRODUCT = """
    a = on.eval(sb.full((2048, 2048), 0, np.float32))
    y = sb.broadcast_to(a, (%d, 2048, 2048)) @ a
    for _ in range(%d):
        y = y @ a
    endless = lambda: on.download(y)
"""
LAUNCHES = """
    y = on.eval(sb.full((8192, 8192), 0, np.float32))
    square = on.configure(lambda x: x @ x, sb.info(y.shape, y.dtype))
    def endless():
        for _ in range(1000):
            z = square(y)
        print("enqueued")
        %s
"""
PLANNING = """
    y = sb.ones(7, np.float32)
    for _ in range(3000):
        y = sb.softmax(y, 0)
    def endless():
        on.eval([y * k for k in range(200_000)])
"""
ATTENTION = """
    q = sb.ones((2**27, 1), np.float32)
    endless = lambda: on.eval(sb.attention(q, q, q))
"""
ENDLESS = {
    "planning": ("sb.cpu()", PLANNING),
    "a long attention": ("sb.cpu()", ATTENTION),
    "a sum on one thread": ("sb.cpu(threads=1)", SUM),
    "a sum on many threads": ("sb.cpu(threads=4)", SUM),
    "products": ("sb.cpu(threads=4)", PRODUCT % (8, 5000)),
    "one long window": ("sb.cpu()", WINDOW),
    "the oracle": ("sb.oracle()", PRODUCT % (1, 500)),
    "a model's loop": ("sb.cpu()", LOOP),
    "a download": ("sb.opencl()", LAUNCHES % "on.download(z)"),
    "finish": ("sb.opencl()", LAUNCHES % "on.finish()"),
}


@pytest.mark.parametrize(("backend", "work"), ENDLESS.values(), ids=ENDLESS)
def test_other_threads_run_and_ctrl_c_ends_the_call(backend, work):
    program = f"on = {backend}\n{textwrap.dedent(work)}\n" + textwrap.dedent("""
        import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, print, ["another thread runs"]).start()
        try:
            endless()
        except KeyboardInterrupt:
            print("interrupted", isinstance(on, sb.opencl) or on.item(sb.arange(4).sum()) == 6)
            os._exit(0)  # A device would first finish what it was given.
    """)
    with subprocess.Popen(command(program), stdout=subprocess.PIPE, text=True) as child:
        signal.signal(signal.SIGALRM, lambda *_: child.kill())
        signal.alarm(PATIENCE)
        try:
            lines = {child.stdout.readline() for _ in range(1 + ("enqueued" in work))}
            assert "another thread runs\n" in lines
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert child.stdout.read() == "interrupted True\n"
        finally:
            signal.alarm(0)
            child.kill()


def test_python_exits_while_daemon_threads_compute():
    program = """
        def work(on, n):
            while True:
                on.download(sb.random_uniform(n, 0).sum())
        for on, n in (sb.cpu(), 10), (sb.cpu(), 10**15), (sb.opencl(), 10**6):
            on.download(sb.random_uniform(min(n, 10**6), 0).sum())
            threading.Thread(target=work, args=(on, n), daemon=True).start()
        time.sleep(0.5)
        print("done")
    """
    assert output_of(program) == "done\n"
