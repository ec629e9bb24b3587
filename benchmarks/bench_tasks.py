"""Background tasks: how throughput grows with workers, and whether pages slow as tasks and events pile up."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from measure import SATCHEL, arguments, best, clean_home, report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.provider import Provider, Turn
from support.repos import init_repo
from support.tasks import configure, wait_for

from satchel.base.project import find_project
from satchel.log.calls import make_call
from satchel.log.events import Prompt, Reply, Result, Usage
from satchel.log.store import Log
from satchel.tasks.actions import add_task
from satchel.tasks.git.repos import find_repository
from satchel.tasks.store.database import Database
from satchel.tasks.store.queries import list_tasks
from satchel.web.conversation import show
from satchel.web.pages import Form, Site
from satchel.web.tasks import index

WAIT = 5  # seconds that the model takes over each of a run's two requests
ROUNDS = 4  # timed runs a worker


def waiting_model(request):
    return (
        Turn("Done", delay=WAIT) if request.turn else Turn(calls=[("write", {"path": "a", "content": "a"})], delay=WAIT)
    )


def enter(stack):
    """Make a temporary HOME this process's own, with a repository and a database in it."""
    home, env = stack.enter_context(clean_home())
    os.environ.clear()
    os.environ.update(env, GIT_AUTHOR_NAME="Bench", GIT_COMMITTER_NAME="Bench", EMAIL="bench@example.com")
    return home, find_repository(str(init_repo(home / "shop"))), stack.enter_context(Database())


def runs_a_minute(workers):
    """Timed from when every worker has done a first run, which pays for its imports."""
    with ExitStack() as stack:
        _, repository, db = enter(stack)
        configure("concurrency = 1")
        env = os.environ | stack.enter_context(Provider(waiting_model)).env("chat")
        for _ in range(workers):
            worker = stack.enter_context(subprocess.Popen([SATCHEL, "worker"], env=env, stderr=subprocess.DEVNULL))
            stack.callback(worker.terminate)

        def finish(count):
            began = time.perf_counter()
            for _ in range(count):
                add_task(db, "Write a file", repository, yes=True)
            wait_for(lambda: not db.value("SELECT count(*) FROM tasks WHERE state IN ('queued', 'running')"), 600)
            return time.perf_counter() - began

        while db.value("SELECT count(DISTINCT worker) FROM runs") < workers:
            finish(workers)
        seconds = finish(workers * ROUNDS)
        assert {task.state for task in list_tasks(db, limit=1000)} == {"done"}
        return workers * ROUNDS / seconds * 60


def timed(function, *args, **options):
    began = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - began


def listing():
    """Seconds for the command, its query, the query for a state that only the oldest tasks have, and the web page."""
    with ExitStack() as stack:
        trials = []
        for count in (1000, 10_000):
            home, repository, db = enter(stack)

            def fill(db=db, repository=repository, count=count):
                for number in range(count):
                    add_task(db, f"Task {number}", repository, yes=True)
                db.rows("UPDATE tasks SET state = CASE WHEN id <= 50 THEN 'failed' ELSE 'done' END")

            db.transact(fill)
            assert len(list_tasks(db, state="failed")) == 50
            env, site = dict(os.environ), Site(home, yes=True)
            site.db = db
            trials += [
                partial(
                    timed, subprocess.run, [SATCHEL, "task", "list"], cwd=home, env=env, capture_output=True, check=True
                ),
                partial(timed, list_tasks, db),
                partial(timed, list_tasks, db, state="failed"),
                partial(timed, index, site, Form()),
            ]
        return best(*trials, rounds=9)


def conversation():
    """Seconds for a page from the middle of a session of 1,000 events, and of one of 20,000."""
    with ExitStack() as stack:
        home, repository, _ = enter(stack)
        path, trials = find_project(repository.place).log_path, []
        for size in (1000, 20_000):
            with Log(path) as log:
                session = log.start("satchel", f"s{size}", repository.place)
                log.append(session, [event for number in range(size // 5) for event in turn(number)])
            form = Form({"e": str(size // 2)})
            trials.append(partial(timed, show, Site(home), form, path.parent.name, session.name))
        return best(*trials, rounds=5)


def turn(number):
    call = make_call(f"c{number}", "shell", "shell", {"command": f"pytest tests/test_{number}.py"})
    result = Result(call=call.call, key=f"result:{call.call}", text="1 passed\n" * 50)
    usage = Usage(request=f"r{number}", fill=number % 500 * 300 + 1)
    return [Prompt(text=f"Ask {number}"), usage, call, result, Reply(text="It **passes** now. " * 20)]


def main():
    arguments(__doc__).parse_args()
    one, four = runs_a_minute(1), runs_a_minute(4)
    report("runs a minute, one worker", one)
    report("runs a minute, four workers", four)
    report("four workers over one", four / one, at_least=3.4)
    times = listing()
    names = ["task list", "its query", "its query by state", "the web page"]
    for name, small, large in zip(names, times[:4], times[4:], strict=True):
        report(f"{name}, 10,000 tasks, ms", large * 1000)
        report(f"{name}, 10,000 tasks over 1,000", large / small, at_most=1.25)
    short, long = conversation()
    report("a page of a session of 20,000 events, ms", long * 1000)
    report("the same, over one of 1,000 events", long / short, at_most=3)


if __name__ == "__main__":
    main()
