"""The worker, with jobs that misbehave."""

import pytest
from SlicerHost import faults
from SlicerHost.user import is_alive, wait_until, workers

from osteoglia.errors import InputError
from osteoglia.mrml.messages import WorkerError

JOBS = """
import signal, time
from osteoglia.mrml import served
from osteoglia.outputs import staged

def write_for_ever(folder, is_deaf):
    with staged(folder) as staging:
        (staging / "half").touch()
        if is_deaf:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        served.report("Writing", 0.5, "detail")
        while True:
            time.sleep(0.01)
"""


@pytest.fixture
def runner(host, tmp_path):
    from osteoglia.mrml.runner import Runner

    (tmp_path / "misbehaving.py").write_text(JOBS)
    return Runner([tmp_path])


def test_a_fault_quotes_no_path_and_the_worker_goes_on(runner):
    first = runner.run(runner.worker.call("os:getpid"))
    with pytest.raises(WorkerError, match="FileNotFoundError") as error:
        runner.run(runner.worker.call("os:stat", "Quillfeather"))
    (logged,) = faults.take()
    assert "Quillfeather" not in logged + str(error.value)
    with pytest.raises(InputError, match="package absent is missing"):
        runner.run(runner.worker.call("absent:job"))
    assert runner.run(runner.worker.call("os:getpid")) == first


@pytest.mark.parametrize("is_deaf", [False, True])
def test_a_job_that_never_ends_is_cancelled(runner, tmp_path, is_deaf):
    errors = []
    runner.start(runner.worker.call("misbehaving:write_for_ever", tmp_path / "out", is_deaf), [], None, errors.append)
    wait_until(lambda: runner.progress and runner.progress.detail == "detail")
    running = workers()
    runner.cancel()
    wait_until(lambda: not any(map(is_alive, running)))
    assert (len(running), [type(error).__name__ for error in errors]) == (2, ["Cancelled"])
    assert is_deaf or list((tmp_path / "out").iterdir()) == []
