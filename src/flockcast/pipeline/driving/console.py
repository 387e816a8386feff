"""The short console: progress, what jobs print, failures with their causes, and the files made.

It takes the place of Snakemake's handler for the screen. The handler for the log file goes on as before.
"""

import logging
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flockcast.pipeline.driving.job_logs import percent_done, read_log
from flockcast.pipeline.driving.products import listing, products, wanted_files
from flockcast.pipeline.driving.screen import Screen
from flockcast.pipeline.job import RELAYED
from flockcast.study import get_stage

# Lines. With those of progress and of the files made, they stay under 200.
_FAILURES, _A_FAILURE, _REMARKS, _REMARKS_OF_A_RULE = 60, 20, 55, 30
_TICK = 0.5  # seconds
_WORTH_SHOWING = ("Creating conda", "SLURM run ID", "Trying to restart", "Waiting at most", "Will exit", "Terminating")
_SAID_OTHERWISE = ("Exiting because a job execution failed", "At least one job did not complete")


@contextmanager
def console(workflow: Any, logger: logging.Logger) -> Iterator[None]:
    """Around the execution of a workflow. A logger plugin that writes to the screen is left to do so."""
    theirs: Any = next((each for each in logger.handlers if each.name == "DefaultStreamHandler"), None)
    if theirs is None:
        yield
        return
    ours = _Console(workflow, logger, theirs)
    logger.removeHandler(theirs)
    logger.addHandler(ours)
    os.environ[RELAYED] = "1"
    try:
        with ours.ticking():
            yield
    except Exception as error:
        if not any(words in str(error) for words in _SAID_OTHERWISE):
            raise
        ours.conclude(succeeded=False)
        sys.exit(1)
    else:
        ours.conclude(succeeded=True)
    finally:
        del os.environ[RELAYED]
        logger.removeHandler(ours)
        logger.addHandler(theirs)


def _is_of_a_job(error: Any) -> bool:
    return getattr(error, "exception", None) == "RuleException" and error.thread != threading.main_thread().ident


class _Console(logging.Handler):
    def __init__(self, workflow: Any, logger: logging.Logger, theirs: Any) -> None:
        super().__init__()
        self._workflow, self._logger, self._theirs, self._screen = workflow, logger, theirs, Screen(theirs.stream)
        self._done = self._total = 0
        self._running: dict[int, Any] = {}  # the record of each job's start
        self._made: list[str] = []
        self._said: Counter[tuple[str, ...]] = Counter()  # how many jobs have printed just this
        self._exceptions: dict[int | None, str] = {}  # by thread: each comes just before the failure of its job

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._show(record)
        except Exception:  # a closed terminal must not end a run of days
            self.handleError(record)

    def _show(self, record: Any) -> None:
        match getattr(record, "event", None):
            case "run_info":
                self._begin(record.stats)
            case "job_info":
                self._running[record.jobid] = record
            case "job_finished":
                self._finish(self._running.pop(record.job_id, None))
            case "progress":
                self._done, self._total = record.done, record.total
                if not self._theirs.stream.isatty():
                    self._show_progress()
            case "error" if _is_of_a_job(record):
                self._exceptions[record.thread] = record.getMessage()
            case "job_error" if not record.indent:  # those of a group follow its own record
                self._fail([vars(record)], record, record.rule_msg)
            case "group_error":
                self._fail(record.job_error_info, record, "a job of its group ended without a word: see the logs")
            case None | "error":
                self._pass_on(record)

    @contextmanager
    def ticking(self) -> Iterator[None]:
        stop = threading.Event()

        def tick() -> None:
            while not stop.wait(_TICK):
                with self.lock or threading.Lock():
                    self._show_progress()

        (thread := threading.Thread(target=tick, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self._screen.end_progress()

    def conclude(self, succeeded: bool) -> None:
        wanted, jobs = wanted_files(self._workflow.dag), f"{self._done:,} of {self._total:,} jobs"
        if not self._total:
            self._screen.say("Nothing to be done. These are up to date:", *listing(wanted))
            return
        made = [path for path in products(self._made, wanted) if os.path.lexists(path)]
        failed = f", and {count:,} failed" if (count := len(self._workflow.scheduler.failed)) else ""
        ending = f"Done: {jobs} in {self._screen.elapsed}." if succeeded else f"Stopped: {jobs} are done{failed}."
        self._screen.say(ending + " Made:" * bool(made), *listing(made), f"The full log is {self._log_file}")

    @property
    def _log_file(self) -> str:
        return ", ".join(map(os.path.relpath, self._workflow.logger_manager.get_logfile())) or "not kept"

    def _begin(self, counts: dict[str, int]) -> None:
        self._total = counts["total"]
        most = Counter({rule: count for rule, count in counts.items() if rule != "total"}).most_common()
        listed = [f"{count:,} {rule}" for rule, count in most[:6]] + ["and others"] * (len(most) > 6)
        self._screen.say(f"Jobs to run: {', '.join(listed)}.")

    def _show_progress(self) -> None:
        if self._total:
            self._screen.progress(self._done, self._total, self._under_way)

    def _under_way(self) -> str:
        parts = []
        for rule, count in Counter(job.rule_name for job in self._running.values()).most_common(3):
            oldest = next(job for job in self._running.values() if job.rule_name == rule)
            percent = percent_done(oldest.log[0]) if self._is_stage(rule) else None
            parts.append(rule + f" ×{count}" * (count > 1) + (f" ({percent})" if percent else ""))
        return f"; running {', '.join(parts)}" if parts else ""

    def _finish(self, job: Any) -> None:
        if job:
            self._made += [path.removesuffix(" (update)") for path in job.output]
            if self._is_stage(job.rule_name):
                self._relay(job.rule_name, job.log[0], read_log(job.log[0]).printed)

    def _is_stage(self, rule: str) -> bool:
        return self._workflow.is_rule(rule) and get_stage(self._workflow.get_rule(rule)) is not None

    def _relay(self, rule: str, log: str, printed: list[str]) -> None:
        if printed:
            self._record("\n".join(printed))
            self._said[tuple(printed)] += 1
            if (times := self._said[tuple(printed)]) > 1:
                printed = [f"(Other jobs of {rule} say the same.)"] * (times == 2)
            allowances = {"remarks": _REMARKS, f"remarks of {rule}": _REMARKS_OF_A_RULE}
            self._screen.say_within(allowances, printed, f"(There is more from {rule} in {log}, and in the full log.)")

    def _fail(self, jobs: list[dict[str, Any]], record: Any, message: str | None) -> None:
        """Of a group, the jobs whose logs have a cause. If none has, the executor's word must do."""
        exception = self._exceptions.pop(record.thread, "")
        for job in jobs:
            self._running.pop(job["jobid"], None)
        ours = [(job, read_log(job["log"][0])) for job in jobs if self._is_stage(job["rule_name"])]
        if not ours:
            self._show_failure([*exception.splitlines(), *self._theirs.format(record).splitlines()])
        for job, log in [(job, log) for job, log in ours if log.cause] or ours[:1]:
            self._relay(job["rule_name"], job["log"][0], log.printed)
            logs = [job["log"][0], *(job["log"][1:] if len(jobs) == 1 else record.aux_logs)]
            subject = f" for {job['output'][0].removesuffix(' (update)')}" if job["output"] else ""
            cause = log.cause or message or "\n".join(exception.splitlines()[2:]) or "the job ended without a word"
            lines = [f"Failed: {job['rule_name']}{subject}", *(f"  log: {path}" for path in logs)]
            self._record("\n".join(lines := [*lines, *f"flockcast: {cause}".splitlines()]))
            self._show_failure(lines)

    def _show_failure(self, lines: list[str]) -> None:
        shown = lines if len(lines) <= _A_FAILURE else [*lines[:_A_FAILURE], "  (The rest is in the full log.)"]
        self._screen.say_within({"failures": _FAILURES}, [*shown, ""], "(Further failures are in the full log.)")

    def _pass_on(self, record: logging.LogRecord) -> None:
        text = str(record.msg or "")
        from_snakemake = any(part.startswith("snakemake") for part in Path(record.pathname).parts[-4:-1])
        if record.levelno >= logging.ERROR and not text.startswith(_SAID_OTHERWISE):
            self._show_failure(text.splitlines())
        elif record.levelno == logging.WARNING or text.startswith(_WORTH_SHOWING) or not from_snakemake:
            self._screen.say_within({"remarks": _REMARKS}, text.splitlines(), "(There is more in the full log.)")

    def _record(self, text: str) -> None:
        """In the full log alone."""
        self._logger.info(text, extra={"event": "from a job"})
