"""A process that imports each stage once, and forks for every job. Most jobs are shorter than their imports.

It runs no stage itself, so every job starts from the same state. `forks.py` is the driver's side.
"""

import gc
import os
import runpy
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, wait
from multiprocessing.context import ForkProcess
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

from flockcast.fingerprint import edited_since_read, read_source
from flockcast.own_code import has_run_user_code
from flockcast.study import code_of, scripts_directory


def serve(control: socket.socket) -> None:
    """A request is names of rules, and one end of a connection. That gets the fork's pid, and at last its exit status.

    After an edit to the code it gets None, for a fork would run the old code.
    """
    on_ctrl_c = signal.signal(signal.SIGINT, signal.SIG_IGN)  # it is for the jobs, whose end must still be reported
    gc.disable()
    forks: dict[Any, tuple[Any, Connection]] = {}
    open_for_requests = True
    while open_for_requests or forks:
        for source in wait([control] * open_for_requests + list(forks)):
            if source is not control:
                process, driver = forks.pop(source)
                process.join()
                with driver, suppress(OSError):
                    driver.send(process.exitcode)
            elif not (request := socket.recv_fds(control, 4096, 1))[1]:
                open_for_requests = False
            elif edited_since_read():
                with Connection(request[1][0]) as driver:
                    driver.send(None)
            else:
                for rule in request[0].decode().split():
                    _import_stage(rule)
                driver = Connection(request[1][0])
                inherited = [control, *(other for _, other in forks.values())]
                process = ForkProcess(target=_work, args=(driver, inherited, on_ctrl_c))
                process.start()
                forks[process.sentinel] = process, driver


def run_script(path: str, variables: dict[str, str]) -> None:
    """As `python PATH` would. The process ends with the script."""
    os.environ.update(variables)
    tempfile.tempdir = None
    runpy.run_path(path, run_name="__main__")


def run_in_passing(stage: str, job: SimpleNamespace, stale: list[str]) -> None:
    """Run a stage's script. As Snakemake would, it first deletes the `stale` files.

    The process stays for the next job, unless this one ran a user's code, which may have changed global state.
    """
    for path in stale:
        Path(path).unlink(missing_ok=True)
    with suppress(OSError):  # the job meets a full disk too, and says so
        Path(job.log[0]).parent.mkdir(parents=True, exist_ok=True)
    exec(_compiled(stage), {"snakemake": job})
    if has_run_user_code():
        os._exit(0)


def _script(rule: str) -> Path:
    return scripts_directory() / f"{rule}.py"


@cache
def _compiled(rule: str) -> CodeType:
    return compile(_script(rule).read_bytes(), _script(rule), "exec")


@cache
def _import_stage(rule: str) -> None:
    with suppress(Exception):  # the job meets the same error, and reports it
        code_of(rule)  # read before it is imported, so that an edit in between is noticed
        for module, _ in read_source(_script(rule)).imports:
            import_module(module)
    gc.freeze()  # or a fork's first collection would copy every page


def _work(driver: Connection, inherited: list[Any], on_ctrl_c: Any) -> None:
    """Calls what the driver sends, and answers None to each call that returns."""
    for channel in inherited:
        channel.close()
    signal.signal(signal.SIGINT, on_ctrl_c)
    gc.enable()
    if generator := sys.modules.get("numpy.random"):  # a user's unseeded draws must differ from job to job
        generator.seed()
    try:
        with suppress(EOFError, ConnectionError):
            driver.send(os.getpid())
            while True:
                driver.recv()()
                driver.send(None)
    except KeyboardInterrupt:
        sys.exit(130)


def main() -> None:
    descriptor, *modules = sys.argv[1:]
    for module in modules:
        import_module(module)
    serve(socket.socket(fileno=int(descriptor)))
    os._exit(0)
