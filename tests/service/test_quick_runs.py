"""Quick runs as an operator starts them: by a deploy hook, on a schedule, and on a fleet."""

import json
import shutil
import signal
import threading
from datetime import datetime, timedelta

import filelock
import pytest
from blog import Blog
from dashboard import Dashboard
from project import eventually

from crawlarr.errors import BusyError

needs_redis = pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")


@pytest.fixture
def blog(project):
    made = Blog(project, pages=20)
    made.run(schedule="30d", timeout=120, broker=None)
    return made


@pytest.fixture
def fleet(project, blog, broker):
    project.clock.haste = 1  # no test here waits for a lease to lapse
    return broker


class Stall:
    """A page that answers only when it is let go."""

    def __init__(self, site, url):
        self.reached, self.let_go = threading.Event(), threading.Event()
        self._reply, site.routes[url] = site.routes[url], self

    def __call__(self, _):
        self.reached.set()
        self.let_go.wait(120)
        return self._reply


def ask(board, query=""):
    return board.site(f"/run{query}", 202, "POST")["started"]


def hook(board):
    return ask(board, "?quick=true")


def at_rest(board):
    return eventually(lambda: (now := board.site())["state"] != "running" and now, 120)


def runs(board):
    return [run["quick"] for run in reversed(board.site("/runs")["items"])]


def shown(project):
    return json.loads(project.command("status", "--json"))


@pytest.mark.parametrize(
    "by", ["request", "timer", pytest.param("timer on a fleet", marks=needs_redis)]
)
def test_hooks_during_a_run_get_one_quick_run_after_it(project, site, blog, by, request):
    if "fleet" in by:
        request.getfixturevalue("fleet")
        project.start("worker")
    board, stall = Dashboard(project), Stall(site, "/p9")
    site.forget()
    assert ask(board) if by == "request" else project.start("run")
    assert stall.reached.wait(120)
    eventually(lambda: any(each.url == "/p1" and each.status for each in site.seen))
    blog.write("/p1", "Notes on coffee")
    blog.serve()
    assert [hook(board), hook(board), ask(board)] == [True, False, False]
    stall.let_go.set()
    assert at_rest(board)["changes"] == {"edited": 1}
    assert (runs(board), site.asked["/robots.txt"]) == ([False, False, True], 2)


def test_a_full_run_waits_behind_a_timers_quick_one(project, site, blog):
    board, stall = Dashboard(project), Stall(site, "/")
    project.start("run", "--quick")
    assert stall.reached.wait(120)
    assert [hook(board), ask(board), ask(board)] == [True, True, False]
    stall.let_go.set()
    assert (at_rest(board)["quick"], runs(board)) == (False, [False, False])


def test_a_hook_that_resumes_a_full_run_still_sees_the_deploy(project, site, blog):
    board, stall = Dashboard(project), Stall(site, "/p9")
    site.forget()
    timer = project.start("run")
    assert stall.reached.wait(120)
    answered = "SELECT run FROM answers a JOIN urls u ON a.url = id WHERE u.url LIKE '%/p1'"
    eventually(lambda: (2,) in project.sql(answered))
    blog.write("/p1", "Notes on coffee")
    blog.serve()
    assert hook(board)
    timer.terminate()
    timer.wait(60)
    stall.let_go.set()
    assert at_rest(board)["changes"] == {"edited": 1}
    assert runs(board) == [False, False, True]
    assert hook(board)
    rest = at_rest(board)
    assert "nothing new" in rest["message"]
    assert (rest["run"], rest["changes"]) == (3, {"edited": 1})


def test_a_hook_that_finds_the_site_busy_after_all_is_kept(project, blog):
    board, workers = Dashboard(project), project.output / ".crawlarr/.lease-of-a-worker"
    workers.mkdir()
    blog.write("/p1", "Notes on coffee")
    blog.serve()
    with filelock.FileLock(workers / "lock"):
        assert hook(board)
        eventually(lambda: str(BusyError()) in project.log)
    assert at_rest(board)["changes"] == {"edited": 1}


def test_hooks_do_not_put_off_a_full_run_that_is_due(project, site, blog):
    project.wait(days=1)
    board, stall = Dashboard(project, "daemon"), Stall(site, "/")
    assert hook(board)
    assert stall.reached.wait(120)
    assert hook(board)
    project.configure(schedule="1s")
    eventually(lambda: "config reloaded" in project.log)
    stall.let_go.set()
    eventually(lambda: project.log.count("Published"), 120)
    assert project.log.count("nothing new") == 1


def test_the_quick_schedule_goes_on_after_a_held_run_is_accepted(project, blog):
    for path in list(blog.texts)[:15]:
        blog.delete(path)
    blog.run(exit=1, quickSchedule="1s")
    project.start("daemon")
    eventually(lambda: shown(project)["nextRunAt"])
    assert shown(project)["nextQuickRunAt"] is None
    project.command("accept")
    eventually(lambda: "nothing new" in project.log)


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_the_quick_schedule_outlasts_a_run_by_hand_that_is_cut_off(project, site, blog, end):
    whole = site.routes
    project.run(dict.fromkeys(blog.texts), exit=1, quickSchedule="1s")  # held, so none starts yet
    site.routes = whole
    stall = Stall(site, "/")
    project.start("daemon")
    eventually(lambda: shown(project)["nextRunAt"])
    by_hand = project.start("run")
    assert stall.reached.wait(120)
    by_hand.send_signal(end)
    by_hand.wait(60)
    stall.let_go.set()
    eventually(lambda: "nothing new" in project.log, 120)


def test_the_next_quick_run_is_shown_while_a_daemon_plans_it(project, blog):
    board = Dashboard(project, "daemon", quickSchedule="2h")
    status = eventually(lambda: (now := shown(project))["nextRunAt"] and now)
    due = status["nextQuickRunAt"]
    wait = datetime.fromisoformat(due) - datetime.fromisoformat(status["finishedAt"])
    assert round(wait / timedelta(minutes=1)) == 120
    assert f"Next quick run: {due}" in project.command("status")
    assert board.site()["nextQuickRunAt"] == due
    assert "Next quick run" in board.ask("/sites/127.0.0.1", board.sign_in()).text
    board.process.terminate()
    board.process.wait(60)
    assert shown(project)["nextQuickRunAt"] is None


KILLED_AT_THE_LAST_FILE = """
import os, sys
def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("output/summary.json"):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
"""


@pytest.mark.parametrize("flags", [["--quick"], []])
def test_the_files_of_a_killed_run_do_not_stay(project, site, blog, flags):
    as_it_was = site.routes
    blog.write("/new", "Notes on coffee")
    blog.serve()
    (project.folder / "sitecustomize.py").write_text(KILLED_AT_THE_LAST_FILE)
    project.installed("run", *flags, exit=-9, env={"PYTHONPATH": str(project.folder)})
    assert "/new" in project.pages
    project.wait(days=2)  # too late to resume it
    project.run(as_it_was | {"/new": None}, "--quick")
    assert "/new" not in project.pages
    assert "nothing new" in project.run(None, "--quick")


@needs_redis
def test_a_worker_finds_nothing_finds_an_edit_and_goes_on_in_full(project, blog, fleet):
    project.start("worker")
    before = project.published()
    assert "nothing new" in blog.run("--quick")
    assert project.published() == before
    blog.write("/p1", "Notes on coffee")
    blog.run("--quick")
    assert (project.changes, len(blog.pages_asked)) == ([("edited", "/p1")], 2)
    blog.footer = "Call 555 0199"
    blog.run("--quick")
    assert blog.went_on_in_full


@needs_redis
def test_a_full_run_that_was_called_off_does_not_widen_a_quick_one(project, blog, fleet):
    full = project.start("run")
    eventually(lambda: fleet.messages)
    full.terminate()
    full.wait(60)
    quick = project.start("run", "--quick")
    eventually(lambda: project.log.count("waiting for a worker") == 2)
    project.start("worker")
    assert quick.wait(120) == 0
    assert project.json("status.json")["quick"] is True


@needs_redis
def test_a_full_run_does_not_settle_for_a_quick_one_that_it_joined(project, site, blog, fleet):
    stall, worker = Stall(site, "/"), project.start("worker")
    quick = project.start("run", "--quick")
    assert stall.reached.wait(120)
    worker.send_signal(signal.SIGSTOP)  # so that it misses being called off
    quick.terminate()
    quick.wait(60)
    full = project.start("run")
    eventually(lambda: project.log.count("waiting for a worker") == 2)
    worker.send_signal(signal.SIGCONT)
    stall.let_go.set()
    assert full.wait(120) == 0
    assert project.json("status.json")["quick"] is False


@needs_redis
def test_serve_notices_that_the_worker_and_its_caller_died(project, site, blog, fleet):
    board, stall = Dashboard(project), Stall(site, "/")
    doomed = project.start("worker"), project.start("run", "--quick")
    assert stall.reached.wait(120)
    assert board.site()["state"] == "running"
    for process in doomed:
        process.kill()
        process.wait()
    fleet.client.delete("crawlarr:lease:127.0.0.1")  # as it would lapse
    assert board.site()["state"] == shown(project)["state"] == "interrupted"
    stall.let_go.set()
    project.start("worker")
    assert hook(board)
    assert at_rest(board)["state"] == "published"
