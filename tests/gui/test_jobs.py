import threading
from functools import partial

import pytest

from gui.state.jobs import Jobs
from solvers.numerics.cancellation import checkpoint
from solvers.numerics.passes import threads, together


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


def test_a_queued_request_lets_the_running_job_deliver(jobs, qtbot):
    seen = []
    for number in range(5):
        jobs.submit("kind", lambda job, number=number: number, seen.append, queue=True)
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


def test_a_worker_waits_while_it_is_held(jobs, qtbot, monkeypatch):
    monkeypatch.setattr("gui.state.jobs.INSTANT_MS", 10**6)
    passed = threading.Event()
    jobs.hold_workers()
    jobs.submit("kind", lambda job: checkpoint() or passed.set(), repr)
    assert not passed.wait(0.05)
    qtbot.waitUntil(passed.is_set)


def test_a_window_that_waits_for_a_held_worker_cannot_deadlock(jobs):
    passed = threading.Event()
    jobs.hold_workers()
    jobs.submit("kind", lambda job: checkpoint() or passed.set(), repr)
    assert passed.wait(30)


def test_errors_reach_failed(jobs, qtbot):
    seen = []
    jobs.submit("kind", lambda job: 1 / 0, seen.append, failed=seen.append)
    qtbot.waitUntil(lambda: jobs.idle)
    assert [type(error) for error in seen] == [ZeroDivisionError]


def test_closing_joins_the_threads(jobs):
    before = set(threading.enumerate())
    jobs.submit("endless", endless, print)
    jobs.close()
    jobs.submit("endless", endless, print)
    assert jobs.idle
    assert set(threading.enumerate()) <= before


def test_slow_steps_and_results_each_get_a_tick_of_their_own(jobs, qtbot, monkeypatch):
    monkeypatch.setattr("gui.state.jobs.TICK_MS", 0)
    heard = []
    jobs.ticked.connect(lambda: heard.append("|"))
    first, second = (partial(heard.append, name) for name in "12")
    for step in (first, second, first):
        jobs.soon(step)
    for kind in "ab":
        jobs.submit(kind, lambda job, kind=kind: kind, heard.append)
    qtbot.waitUntil(lambda: jobs.idle)
    turns = "".join(heard).replace("|", " ").split()
    assert sorted(turns) == ["1", "2", "a", "b"]
    assert turns.index("1") < turns.index("2")


def test_endless_redraws_cannot_starve_a_result(jobs, qtbot):
    seen = []

    def again():
        jobs.soon(again)

    again()
    jobs.submit("kind", lambda job: "result", seen.append)
    qtbot.waitUntil(lambda: seen == ["result"])


def test_an_awaited_verdict_holds_back_redraws_and_work_that_gives_way(jobs, qtbot, monkeypatch):
    monkeypatch.setattr("gui.state.jobs.INSTANT_MS", 10**6)
    seen = []
    jobs.prioritise()
    jobs.soon(lambda: seen.append("redraw"))
    jobs.submit("minor", lambda job: job.give_way(1000) or "minor", seen.append)
    jobs.submit("awaited", lambda job: "awaited", seen.append, delay_ms=30)
    qtbot.waitUntil(lambda: bool(seen))
    assert seen == ["awaited"]
    jobs.release()
    qtbot.waitUntil(lambda: jobs.idle)
    assert sorted(seen) == ["awaited", "minor", "redraw"]


def test_a_verdict_that_never_comes_holds_nothing_back_for_good(jobs, qtbot):
    seen = []
    jobs.prioritise()
    jobs.soon(lambda: seen.append("redraw"))
    jobs.submit("minor", lambda job: job.give_way(0.1) or "minor", seen.append)
    qtbot.waitUntil(lambda: len(seen) == 2)


def test_only_urgent_work_passes_a_checkpoint_while_the_verdict_is_left_alone(jobs, qtbot):
    seen = []
    jobs.prioritise(alone_ms=10**6)
    jobs.submit("minor", lambda job: checkpoint() or "minor", seen.append)
    jobs.submit("urgent", lambda job: checkpoint() or "urgent", seen.append, delay_ms=30, urgent=True)
    qtbot.waitUntil(lambda: bool(seen))
    assert seen == ["urgent"]
    jobs.release()
    qtbot.waitUntil(lambda: seen == ["urgent", "minor"])


def test_a_fit_gets_the_cores_that_a_paused_picture_holds(jobs, qtbot, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    paused, fitted, meeting, seen = threading.Event(), threading.Event(), threading.Barrier(2, timeout=10), []

    def pause(_):
        paused.set()
        fitted.wait(30)

    def meet(_):
        meeting.wait()
        return threads()

    jobs.submit("surface", lambda job: together(pause, range(2)), seen.append)
    qtbot.waitUntil(paused.is_set)
    jobs.submit("run", lambda job: together(meet, range(2)), seen.append, urgent=True)
    qtbot.waitUntil(lambda: seen == [[1, 1]])
    fitted.set()
    qtbot.waitUntil(lambda: jobs.idle)
    assert threads() == 2
