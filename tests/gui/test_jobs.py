import threading

import pytest

from gui.jobs import Job, Jobs
from solvers.cancellation import checkpoint


@pytest.fixture
def jobs(qapp):
    made = Jobs()
    yield made
    made.close()


def endless(job):
    while True:
        checkpoint()


def test_only_the_latest_request_is_delivered_and_on_the_gui_thread(jobs, qtbot):
    seen = []
    jobs.submit("kind", endless, seen.append)
    jobs.submit("kind", lambda job: "superseded", seen.append)
    jobs.submit("kind", lambda job: "latest", lambda found: seen.append((found, threading.current_thread())))
    qtbot.waitUntil(lambda: jobs.idle)
    assert seen == [("latest", threading.main_thread())]


def test_a_patient_request_lets_the_running_job_deliver(jobs, qtbot):
    seen = []
    for number in range(5):
        jobs.submit("kind", lambda job, number=number: number, seen.append, patient=True)
    qtbot.waitUntil(lambda: jobs.idle)
    assert seen == [0, 4]


def test_a_job_cancelled_after_it_ended_stays_silent(jobs, qtbot):
    seen, ended = [], threading.Event()
    jobs.submit("kind", lambda job: (job.post("part"), ended.set()), seen.append, partial=seen.append)
    ended.wait()
    jobs.cancel("kind")
    qtbot.waitUntil(lambda: jobs.idle)
    assert seen == []


def test_partial_results_arrive_while_the_job_runs(jobs, qtbot):
    seen = []
    jobs.submit("kind", lambda job: (job.post("rough"), endless(job)), seen.append, partial=seen.append)
    qtbot.waitUntil(lambda: seen == ["rough"])
    assert jobs.busy("kind")


def test_a_window_that_is_always_behind_cannot_starve_a_job():
    job = Job(lambda job: checkpoint() or "finished", print, None, None, "", 0)
    job.perform(gui_is_behind=lambda: True)
    assert job.outcome == "finished"


def test_errors_reach_failed(jobs, qtbot):
    seen = []
    jobs.submit("kind", lambda job: 1 / 0, seen.append, failed=seen.append)
    qtbot.waitUntil(lambda: jobs.idle)
    assert [type(error) for error in seen] == [ZeroDivisionError]


def test_closing_joins_the_threads(jobs):
    jobs.submit("endless", endless, print)
    jobs.close()
    jobs.submit("endless", endless, print)
    assert jobs.idle
    assert "endless" not in [thread.name for thread in threading.enumerate()]


def test_steps_and_results_each_get_a_tick_of_their_own(jobs, qtbot):
    heard = []
    jobs.ticked.connect(lambda: heard.append("|"))
    jobs.in_turns("steps", lambda: heard.append("1"), lambda: heard.append("2"))
    for kind in "ab":
        jobs.submit(kind, lambda job, kind=kind: kind, heard.append)
    qtbot.waitUntil(lambda: jobs.idle)
    turns = "".join(heard).replace("|", " ").split()
    assert sorted(turns) == ["1", "2", "a", "b"]
    assert turns.index("1") < turns.index("2")
