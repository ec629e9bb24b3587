"""A worker: DBOS hands out runs and remembers their steps; we add order, a heartbeat and the takeover.

The engine's tables hold only task and run numbers, as JSON. Commands write to our own tables, and workers pass what
is due to the engine, so a task that was added cannot be lost between the two.
"""

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self
from weakref import WeakValueDictionary

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID, WorkflowSerializationFormat

from satchel.base.errors import SatchelError
from satchel.base.masking import mask
from satchel.base.text import one_line
from satchel.tasks.actions import abandon_run
from satchel.tasks.config import require_opt_in, user_settings
from satchel.tasks.git.tidying import tidy
from satchel.tasks.intake.polling import Intake
from satchel.tasks.sessions import copy_recent
from satchel.tasks.store.database import Database
from satchel.tasks.store.queries import get_run, get_task
from satchel.tasks.worker.lease import Lease, claim
from satchel.tasks.worker.run import Phase, deliver_step, perform, work_step

# DBOS's own version changes with every edit and upgrade, and strands the runs in flight.
# Change this one only if the order of the steps changes.
VERSION = "1"
QUEUE = "runs"
_ALWAYS_READ = "_dbos_internal_queue"  # DBOS's own, which every process reads whatever else it listens to
_BEATS = 6  # missed in a row before a takeover


class _Released(BaseException):
    """Ends a step with no result recorded, so that the next worker repeats it."""


class Worker:
    """Works in background threads for the length of a `with` block. A process can hold one at a time.

    With `only`, it runs that one task and polls nothing. `say` gets one line for each thing that happens.
    """

    def __init__(
        self, *, yes: bool = False, only: int | None = None, say: Callable[[str], object] = lambda line: None
    ) -> None:
        self.settings, self.only, self.say = user_settings(), only, say
        if only is None and self.settings.has_trackers:
            require_opt_in(yes)
        # Two processes under one id would run a step twice at once.
        self.id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self.db = Database()
        self._intake = Intake(self.db, self.settings, say, tickets=only is None)
        self._stopping = threading.Event()
        self._turns: WeakValueDictionary[int, threading.Semaphore] = WeakValueDictionary()
        self._changed = threading.Condition()
        self._busy = self._beats = 0
        self._watched: dict[str, tuple[float, int]] = {}  # each worker's last heartbeat, and our own count then
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        self._beat()
        try:
            self._launch()
        except Exception as error:
            self.__exit__()
            cause = one_line(mask(str(error)), 300).rstrip(".")
            raise SatchelError(
                f"The engine did not start: {cause}. Check the database and your rights in it."
            ) from error
        self.db.patient = lambda: not self._stopping.is_set()
        pause = self.settings.takeover_seconds / _BEATS
        self._every(pause, self._beat)
        self._every(pause, self._take_over)
        if self.only is None:
            self._every(0.5, self._dispatch)
            self._every(1, self._intake.poll)
            self._every(1, self._intake.report)
            self._every(600, lambda: tidy(self.db))
            self._every(600, lambda: copy_recent(self.db))
        else:
            self._every(0.5, self._dispatch_own)
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the runs in progress, save their work, and leave them for the next worker."""
        self._stopping.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._busy, timeout=60)
        for thread in self._threads:
            thread.join(timeout=5)
        DBOS.destroy(destroy_registry=True)
        with suppress(SatchelError):
            self._intake.report()
            self.db.rows("DELETE FROM workers WHERE id = :id", id=self.id)
        self._intake.close()
        self.db.close()

    def _launch(self) -> None:
        config: DBOSConfig = {
            "name": "satchel",
            "system_database_url": self.db.url.render_as_string(hide_password=False),
            "executor_id": self.id,
            "application_version": VERSION,
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            "sys_db_idle_transaction_timeout_sec": 15,
            "log_level": "ERROR",
        }
        DBOS(config=config)

        @DBOS.step(name="work")
        def work(task: int, run: int) -> None:
            self._step(task, run, work_step)

        @DBOS.step(name="deliver")
        def deliver(task: int, run: int) -> None:
            self._step(task, run, deliver_step)

        @DBOS.workflow(name="run", serialization_type=WorkflowSerializationFormat.PORTABLE)
        def workflow(task: int, run: int) -> None:
            work(task, run)
            deliver(task, run)

        self._workflow = workflow
        if self.only is not None:
            DBOS.listen_queues([])
        DBOS.launch()
        if self.only is None:
            DBOS.register_queue(QUEUE, worker_concurrency=self.settings.concurrency, polling_interval_sec=0.3)

    def _step(self, task: int, number: int, step: Phase) -> None:
        def owns() -> bool:
            status = DBOS.get_workflow_status(_workflow_id(task, number))
            return bool(status and status.status == "PENDING" and status.executor_id == self.id)

        with self._changed:
            self._busy += 1
            # A worker that was thought dead can be handed its own run again, while it is still at it.
            turn = self._turns.setdefault(task, threading.Semaphore())
        try:
            with turn:
                if not self._stopping.is_set() and (claimed := claim(self.db, task, number, self.id, owns)):
                    perform(Lease(self.db, claimed, self.id, self._stopping), step)
                    run = get_run(self.db, task, number)
                    if run.ended and run.worker == self.id and self.only is None:
                        self.say(f"Task {task}, run {number}: {run.status}. {run.message}")
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()
            if self._stopping.is_set():
                raise _Released

    def _dispatch(self) -> None:
        """A task shows only its earliest unfinished run, so its runs go in order whatever the queue does."""
        due = "SELECT id, run FROM tasks WHERE state = 'queued' AND dispatched < run ORDER BY id LIMIT 100"
        for task, run in self.db.rows(due):
            with SetWorkflowID(_workflow_id(task, run)):  # an id that is given twice runs once
                DBOS.enqueue_workflow(QUEUE, self._workflow, task, run)
            self.db.update("tasks", {"id": task, "run": run}, dispatched=run)

    def _dispatch_own(self) -> None:
        task = get_task(self.db, self.only or 0)
        if task.state in ("queued", "running"):
            status = DBOS.get_workflow_status(name := _workflow_id(task.id, task.run))
            if not status:
                with SetWorkflowID(name):
                    DBOS.start_workflow(self._workflow, task.id, task.run)
            elif status.status == "ENQUEUED" and status.queue_name == QUEUE:
                DBOS.resume_workflow(name, queue_name=_ALWAYS_READ)  # this worker does not read the shared queue

    def _beat(self) -> None:
        self.db.insert("workers", "ON CONFLICT (id) DO UPDATE SET seen = excluded.seen", id=self.id, seen=time.time())
        self._beats += 1

    def _take_over(self) -> None:
        """Silence is measured in our own heartbeats. So clocks need not agree, and an outage kills nobody."""
        beats = self._beats
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        seen = dict(map(tuple, self.db.rows("SELECT id, seen FROM workers")))
        self._watched = {
            worker: self._watched[worker] if self._watched.get(worker, (0, 0))[0] == stamp else (stamp, self._beats)
            for worker, stamp in seen.items()
        }
        silent = {worker for worker, (_, since) in self._watched.items() if beats - since > _BEATS}
        ours = [w for w in pending if self.only is None or w.workflow_id.startswith(f"task{self.only}-")]
        for worker in {w.executor_id for w in ours if w.executor_id} - (seen.keys() - silent) - {self.id}:
            if DBOS.recover_workflows([worker]) and worker in silent:
                self.say(f"Worker {worker} fell silent. Its runs are queued again.")
        for worker in silent:
            self.db.rows("DELETE FROM workers WHERE id = :id AND seen = :seen", id=worker, seen=seen[worker])
        self._abandon_failed({workflow.workflow_id for workflow in pending})

    def _abandon_failed(self, pending: set[str]) -> None:
        """The engine gives up on a run that keeps killing its workers. The task must not stay `running`."""
        for task, run in self.db.rows("SELECT id, run FROM tasks WHERE state = 'running'"):
            status = None if (name := _workflow_id(task, run)) in pending else DBOS.get_workflow_status(name)
            if status and status.status not in ("PENDING", "ENQUEUED"):
                cause = one_line(mask(str(status.error or status.status)), 300).rstrip(".")
                message = f"The engine gave this run up: {cause}. Run `satchel task retry {task}`."
                abandon_run(self.db, task, run, "failed", "internal", message)

    def _every(self, seconds: float, action: Callable[[], object]) -> None:
        def loop() -> None:
            complaint = ""
            while not self._stopping.is_set():
                try:
                    action()
                    complaint = ""
                except Exception as error:  # the worker must outlive an outage of anything that it calls
                    if (line := one_line(mask(str(error)), 300)) != complaint:
                        self.say(line)
                    complaint = line
                self._stopping.wait(seconds)

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()


def _workflow_id(task: int, run: int) -> str:
    return f"task{task}-run{run}"
