import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from flowcore.errors import RunError
from flowcore.interrupts import in_child_process, uninterrupted

ROOT = Path(__file__).parents[2]
STEP = "from flowcore.kernels import step\n@step\ndef offset(): return {}\n"
MIDDLE = "from flowcore.inner import offset, step\n@step\ndef plus(x): return x + offset()\n"
KERNEL = """from flowcore.kernels import kernel
from flowcore.middle import plus
@kernel
def total(x): return plus(x)
"""


@pytest.fixture
def project(tmp_path):
    """A copy of flowcore, with a kernel that inlines a step from two files away."""
    package = shutil.copytree(ROOT / "flowcore", tmp_path / "flowcore", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in {"inner": STEP.format(1), "middle": MIDDLE, "outer": KERNEL}.items():
        (package / f"{name}.py").write_text(text)
    return package


@pytest.fixture
def answer_and_hits(project, python):
    def run(**variables):
        code = "from flowcore.outer import total; print(total(10), total.dispatcher.stats.cache_hits.total())"
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
        result = python("-B", "-c", code, cwd=project.parent, env=environment)
        assert result.returncode == 0, result.stderr
        return tuple(map(int, result.stdout.split()))

    return run


def test_a_kernel_is_compiled_again_only_when_a_step_that_it_inlines_changes(project, answer_and_hits):
    assert answer_and_hits() == (11, 0)
    (project / "unrelated.py").write_text("x = 1\n")
    assert answer_and_hits() == (11, 1)
    (project / "inner.py").write_text(STEP.format(2))
    assert answer_and_hits() == (12, 0)


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"])
def test_an_installation_that_cannot_be_written_to_caches_elsewhere(project, answer_and_hits, tmp_path, variable):
    (project / "__pycache__").touch()  # unlike a permission, this stops root too
    elsewhere = {variable: str(tmp_path / "cache")}
    assert [answer_and_hits(**elsewhere) for _ in range(2)] == [(11, 0), (11, 1)]
    assert list(tmp_path.glob("cache/**/outer.total*.nbi"))
    (project / "inner.py").write_text(STEP.format(2))
    assert answer_and_hits(**elsewhere) == (12, 0)


def test_only_one_module_asks_numba_to_compile_or_to_cache():
    uses = re.compile(r"\b(n?jit|vectorize|cfunc|jitclass|enable_caching)\b|\bcache\s*=\s*True")
    files = [file for package in ("boaflow", "flowcore", "tdaflow") for file in (ROOT / package).rglob("*.py")]
    texts = {file.relative_to(ROOT).as_posix(): file.read_text() for file in files}
    assert [name for name, text in texts.items() if "numba" in text and uses.search(text)] == ["flowcore/kernels.py"]


def test_a_signal_reaches_the_callers_handler_after_the_call():
    events = []
    before = signal.signal(signal.SIGINT, handler := lambda number, frame: events.append(number))
    try:
        uninterrupted(lambda: (signal.raise_signal(signal.SIGINT), events.append("returned")), ())
        assert events == ["returned", signal.SIGINT]
        assert signal.getsignal(signal.SIGINT) is handler
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_child_process_hands_back_its_result_its_error_or_its_death():
    assert in_child_process(os.getppid) == os.getpid()
    with pytest.raises(ZeroDivisionError):
        in_child_process(lambda: 1 / 0)
    with pytest.raises(MemoryError):
        in_child_process(lambda: os.kill(os.getpid(), signal.SIGKILL))
    with pytest.raises(RunError, match="status 3"):
        in_child_process(lambda: os._exit(3))
