"""--tasks: the file, the logs, the journal and --resume."""

import signal

import pytest

from harness.launcher import write_program
from harness.pool import Pool
from harness.streams import take_waiting
from harness.waiting import eventually

# It ends in a record that a crash has cut short. Every later version must read it.
JOURNAL_OF_VERSION_1 = (
    "volley-tasks-journal 1\n"
    "-n 1 ../note a%20b % 100%25\t0\ttask-1.log\tnode1:1\t2027-01-02T10:00:00Z\t0.004\t0\n"
    "-n 1 ../note twice\t0\ttask-2.log\tnode1:1\t2027-01-02T10:00:00Z\t0.004\t0\n"
    "-n 1 ../note twice\t1\ttask-3.log\t-\t2027-01-02T10:00:00Z\t0.001\t2\n"
    "-n 1 ../note torn\t0\ttask-4.log\tnode1:1\t2027-01-02T10:00:00Z\t0"
)


class Sweep:
    """A file of tasks, which may call `../note WORD [STATUS]` to show that they have run."""

    def __init__(self, launcher, home):
        self.launcher = launcher
        self.directory = home / "sweep"
        self.directory.mkdir()
        write_program(home / "note", '#!/bin/sh\necho "$1" >>ran\n'
                      'while [ -e "hold.$1" ]; do sleep 0.05; done\nexit "${2:-0}"\n')

    def write(self, *lines):
        (self.directory / "list").write_text("".join(f"{line}\n" for line in lines))

    def start(self, *options, **how):
        (self.directory / "ran").write_text("")
        return self.launcher.start("--tasks", "list", *options, cwd=self.directory, **how)

    def hold(self, word):
        return write_program(self.directory / f"hold.{word}")

    def ran(self):
        return (self.directory / "ran").read_text().splitlines()

    def log(self, name):
        return (self.directory / "list.logs" / name).read_text()

    def logs(self):
        return sorted(path.name for path in self.directory.glob("list.logs/*.log"))


@pytest.fixture
def sweep(mpiexec, home):
    return Sweep(mpiexec, home)


def test_each_task_has_its_log_and_status(sweep):
    sweep.write("-n 2 echo out", "# a comment", "", "mpiexec -n 1 sh -c 'echo err >&2; exit 3'",
                "--no-such-option true", "-n 1 no-such-program", "-n 1 true")
    job = sweep.start()
    assert (job.wait(), job.out) == (1, "")
    assert "mpiexec: list:4 failed with status 3; see list.logs/task-4.log" in job.messages()
    assert job.messages()[-1] == ("mpiexec: 2 of 5 tasks succeeded, 3 failed; the logs are in "
                                  "list.logs, and --resume runs the rest")
    assert sweep.log("task-1.log") == "out\nout\n"
    assert sweep.log("task-4.log").startswith("err\n")
    records = [line.split("\t") for line in sweep.log("journal").splitlines()[1:]]
    assert {record[2]: record[6] for record in records} == {
        "task-1.log": "0", "task-4.log": "3", "task-5.log": "2", "task-6.log": "127",
        "task-7.log": "0"}
    assert job.survivors() == []


def test_tasks_start_in_the_order_of_the_file(sweep):
    sweep.write(*(f"-n 1 --oversubscribe ../note {number}" for number in range(40)))
    assert sweep.start("-ppn", 1).wait() == 0
    assert sweep.ran() == [str(number) for number in range(40)]


def test_tasks_run_side_by_side_in_the_pool_that_they_are_in(sweep, mpiexec):
    pool = Pool(mpiexec, "-launcher", "fork", "-hosts", "a:1,b:1,c:1")
    pool.hold(1).ready()
    sweep.launcher = pool.launcher
    sweep.write(*["-n 1 ../note x"] * 3)
    hold = sweep.hold("x")
    job = sweep.start()
    assert job.until(lambda: pool.counts() == (3, 1))
    hold.unlink()
    assert job.wait() == 0


def test_no_task_is_refused_for_the_limit_on_open_files(sweep):
    sweep.write(*["-n 1 sleep 0.2"] * 8)
    job = sweep.start("-ppn", 2, caller=["prlimit", "--nofile=128"])
    assert job.wait() == 0


def test_words_are_split_and_never_expanded(sweep):
    sweep.write(r"""-n 1 printf [%s] "a b" '' $HOME * `id` $(id) ~ \; 100%25 'x""",
                "y' \\", "  z # no")
    assert sweep.start().wait() == 0
    assert sweep.log("task-1.log") == "[a b][][$HOME][*][`id`][$(id)][~][;][100%25][x\ny][z]"


def test_a_file_from_another_system_is_the_same_file(sweep):
    sweep.write("-n 1 ../note a", "-n 1 ../note b")
    assert sweep.start().wait() == 0
    (sweep.directory / "list").write_bytes(b"\xef\xbb\xbf-n 1  ../note a \r\n-n 1\t../note 'b'\r\n"
                                           b"-n 1 ../note c")
    assert sweep.start("--resume").wait() == 0
    assert sweep.ran() == ["c"]


@pytest.mark.parametrize("content, complaint", [
    ("-n 1 ../note a\n".encode("utf-16"), "list has NUL bytes, so it is UTF-16"),
    (b"-n 1 ../note a\n-n 1 ../note it's\n", "list:2: a ' is not closed"),
    (b"-n 1 ../note 'a>b' \\; # c|d\n-n 1 ../note a >out\n", "list:2: no shell reads this line"),
    (b"-n 1 ../note a#&& false\n", "so '&' would only be an argument"),
    (b"# nothing\n", "list has no task"),
])
def test_a_file_that_cannot_be_read_runs_nothing(sweep, content, complaint):
    (sweep.directory / "list").write_bytes(content)
    job = sweep.start()
    assert (job.wait(), sweep.ran()) == (2, [])
    assert job.messages(complaint)


def test_options_of_a_job_apply_to_each_line_unless_it_has_its_own(sweep):
    sweep.write("printenv WORD", "-n 1 -genv WORD own printenv WORD")
    assert sweep.start("-n", 3, "-genv", "WORD", "common").wait() == 0
    assert [sweep.log("task-1.log"), sweep.log("task-2.log")] == ["common\n" * 3, "own\n"]


def test_tasks_from_a_pipe_need_a_place_for_their_logs(mpiexec, streams):
    job = mpiexec.start("--tasks", "/dev/stdin", stdin=streams.pipe_with(b"-n 1 echo x\n"))
    assert job.wait() == 2
    assert job.messages("give --task-logs DIR")
    job = mpiexec.start("--tasks", "/dev/stdin", "--task-logs", "logs",
                        stdin=streams.pipe_with(b"-n 1 echo x\n"))
    assert (job.wait(), job.read("logs/task-1.log")) == (0, b"x\n")


def test_resume_follows_an_edited_file_and_overwrites_no_log(sweep):
    sweep.write("-n 1 ../note a", "-n 1 ../note b 1", "-n 1 ../note c")
    assert sweep.start().wait() == 1
    sweep.write("-n 1 ../note new", "-n 1 ../note c", "-n 1 ../note b 0", *["-n 1 ../note a"] * 2)
    job = sweep.start("--resume", "-ppn", 1)
    assert (job.wait(), sweep.ran()) == (0, ["new", "b", "a"])
    assert job.messages(r"5 of 5 tasks succeeded \(2 in an earlier run\)")
    assert sweep.logs() == [f"task-{name}.log" for name in ("1.2", "1", "2", "3.2", "3", "5")]
    assert (sweep.start("--resume").wait(), sweep.ran()) == (0, [])


def test_without_resume_all_runs_anew(sweep):
    sweep.write("-n 1 ../note a", "-n 1 ../note b")
    assert sweep.start().wait() == 0
    sweep.write("-n 1 ../note a")
    assert (sweep.start().wait(), sweep.ran(), sweep.logs()) == (0, ["a"], ["task-1.log"])
    sweep.write("-n 1 ../note a", "-n 1 ../note b")
    assert (sweep.start("--resume").wait(), sweep.ran()) == (0, ["b"])


def test_a_pool_that_cannot_start_leaves_the_journal_alone(sweep):
    sweep.write("-n 1 ../note a")
    assert sweep.start().wait() == 0
    assert sweep.start("-hosts", "elsewhere").wait() == 1
    assert (sweep.start("--resume").wait(), sweep.ran(), sweep.logs()) == (0, [], ["task-1.log"])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_resume_after_a_signal(sweep, number):
    sweep.write(*(f"-n 1 ../note {word}" for word in "abcd"))
    hold = sweep.hold("c")
    job = sweep.start("-ppn", 1)
    assert job.until(lambda: sweep.ran() == list("abc") and sweep.log("journal").count("\n") == 3)
    assert job.signal(number).wait() == 128 + number
    assert job.survivors() == []
    if number != signal.SIGKILL:
        assert job.messages("interrupted by .*; 2 of 4 tasks succeeded, 1 failed, 1 did not run")
    hold.unlink()
    assert (sweep.start("--resume", "-ppn", 1).wait(), sweep.ran()) == (0, ["c", "d"])


def test_a_journal_of_version_1(sweep):
    write_program(sweep.directory / "list.logs/journal", JOURNAL_OF_VERSION_1)
    sweep.write("-n 1 ../note 'a b' '' 100%", *["-n 1 ../note twice"] * 2, "-n 1 ../note torn")
    assert (sweep.start("--resume", "-ppn", 1).wait(), sweep.ran()) == (0, ["twice", "torn"])
    assert sweep.log("journal").startswith(JOURNAL_OF_VERSION_1 + "\n")
    assert (sweep.start("--resume").wait(), sweep.ran()) == (0, [])


@pytest.mark.parametrize("text, complaint", [
    ("volley-tasks-journal 2\n", "it is of version 2, and this Volley reads version 1"),
    ("notes\n", "it is not a journal of tasks"),
])
def test_a_journal_that_we_do_not_understand_is_kept(sweep, text, complaint):
    write_program(sweep.directory / "list.logs/journal", text)
    sweep.write("-n 1 ../note a")
    job = sweep.start("--resume")
    assert (job.wait(), sweep.log("journal")) == (2, text)
    assert job.messages(complaint)


def test_a_journal_that_cannot_be_written_stops_the_run(sweep):
    sweep.write(*(f"-n 1 true {number:0100}" for number in range(100)))
    job = sweep.start(caller=["prlimit", "--fsize=1000"])
    assert job.wait() == 1
    assert job.messages("cannot write the journal") and job.messages("did not run")


def test_two_runs_cannot_share_a_journal(sweep):
    sweep.write("-n 1 ../note a")
    sweep.hold("a")
    assert sweep.start().until(sweep.ran)
    job = sweep.start("--resume")
    assert job.wait() == 2
    assert job.messages("another mpiexec is running these tasks")


def test_a_terminal_shows_the_progress(sweep, streams):
    sweep.write("-n 1 ../note a", "-n 1 ../note b 1", "-n 1 ../note c", "-n 1 ../note d")
    hold = sweep.hold("c")
    screen, device = streams.terminal()
    job = sweep.start("-ppn", 1, terminal=device, stderr=device)
    shown = bytearray()

    def shows(text):
        shown.extend(take_waiting(screen))
        return text in shown

    assert eventually(lambda: shows(b"\rmpiexec: 1/4 done, 1 running, 1 failed, about "))
    hold.unlink()
    assert job.wait() == 1
    assert eventually(lambda: shows(b"\r\033[Kmpiexec: 3 of 4 tasks succeeded"))
