"""Slicer's end of the worker process. It needs no Qt: the panel polls from a timer, and the console from a loop."""

import atexit
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

from amyloidpet.errors import InputError, RunError, SeveralSeriesError
from amyloidpet.progress import Progress, silent
from amyloidpet.worker.protocol import REPLY, REQUEST, Message, latest_progress, read_message, write_message
from AmyloidPETCorrectionLib.child import NO_CONSOLE_WINDOW, python_command

POLL_SECONDS = 0.015
# glibc would hand each large array back to the system, and the next scan would pay to have it zeroed again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**30)}
T = TypeVar("T")


class Job(Generic[T]):
    """`finish` turns the worker's reply into the job's result. It runs in Slicer's own process, from `result`."""

    def __init__(self, worker: "Worker", request: Message, finish: Callable[[Message], T]) -> None:
        self._worker, self._finish = worker, finish
        self._reply: Message | None = None
        self.folder = Path(tempfile.mkdtemp(prefix="amyloidpet-"))
        try:
            write_message(self.folder, REQUEST, request)
            worker.submit(self)
        except OSError:
            self._forget()
            raise

    def progress(self) -> tuple[float, str]:
        return latest_progress(self.folder) or (0.0, "Starting")

    def is_done(self) -> bool:
        if self._reply is None:
            has_stopped = not self._worker.is_running  # asked first, as it may reply and then stop
            self._reply = read_message(self.folder, REPLY)
            if self._reply is None and has_stopped:
                self._worker.note_crash()
            if self._reply:
                self._forget()
        return self._reply is not None

    def result(self, progress: Progress = silent) -> T:
        """Wait for the job. Raises InputError where the input was refused, and RunError where the work failed."""
        try:
            while not self.is_done():
                progress(*self.progress())
                time.sleep(POLL_SECONDS)
        finally:
            self.cancel()
        reply = self._reply or Message({}, {})
        if choices := reply.content.get("choices"):
            raise SeveralSeriesError(reply.content["error"], choices)
        if "error" in reply.content:
            raise (InputError if reply.content["is_refusal"] else RunError)(reply.content["error"])
        return self._finish(reply)

    def cancel(self) -> None:
        if self._reply is None:
            was_running = self._worker.current_job() is self
            self.fail("cancelled")
            if was_running:
                self._worker.restart()

    def fail(self, reason: str) -> None:
        self._reply = Message({"error": reason, "is_refusal": False}, {})
        self._forget()

    def _forget(self) -> None:
        with suppress(ValueError):
            self._worker.jobs.remove(self)
        shutil.rmtree(self.folder, ignore_errors=True)


class Worker:
    """One process, started by the first job and kept for the next."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def current_job(self) -> Job | None:
        return next((job for job in self.jobs if not (job.folder / f"{REPLY}.json").exists()), None)

    def submit(self, job: Job) -> None:
        if self.process and not self.is_running:
            self.note_crash()
        self.jobs.append(job)
        self._send(job)

    def note_crash(self) -> None:
        status = self.process.returncode if self.process else None
        if job := self.current_job():
            job.fail(f"the worker process stopped (status {status}), perhaps for lack of memory; apply again")
        self.restart()

    def restart(self) -> None:
        """End the process, and hand the jobs that were waiting to a new one."""
        self._end_process()
        for job in self.jobs:
            if not (job.folder / f"{REPLY}.json").exists():
                self._send(job)

    def stop(self) -> None:
        for job in list(self.jobs):
            job.fail("cancelled")
        self._end_process()

    def _send(self, job: Job) -> None:
        self.process = self.process or subprocess.Popen(
            python_command("amyloidpet.worker.serve:serve"),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env=_KEEP_FREED_MEMORY | dict(os.environ),
            creationflags=NO_CONSOLE_WINDOW,
        )
        with suppress(OSError):  # it has just died, which the job's next poll finds
            if self.process.stdin:
                self.process.stdin.write(json.dumps(str(job.folder)).encode() + b"\n")

    def _end_process(self) -> None:
        """PythonSlicer is a launcher. A child that outlives it ends on finding its job gone and its input closed."""
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


@cache
def shared_worker() -> Worker:
    worker = Worker()
    atexit.register(worker.stop)
    return worker
