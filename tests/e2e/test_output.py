"""What ranks write arrives whole and in order, however the reader behaves."""

import fcntl
import os
import random
import resource
import signal
import time

import pytest

from harness.scenes import NO_GRACE_LIMIT, signal_name
from harness.streams import MB, MOST_BUFFERED, take, take_all
from harness.waiting import settled
from ranks.steps import emit, gate, idle, record, save

BLOCK = (b"x" * 1023 + b"\n") * 64


def long_line(rank, number):
    return b"%d %d %s\n" % (rank, number, bytes([65 + rank]) * (300 * number + 1))


def flood(launch, streams, **how):
    """Ranks at their gate, about to write 256 MB to a pipe. Returns the job and the reader."""
    def program(rank):
        record("rank")
        gate()
        for _ in range(1024):
            emit(BLOCK)
            save("blocks", ".")
        idle()

    reader, writer = streams.pipe()
    job = launch.py(4, program, stdout=writer, **how).ready()
    writer.close()
    return job, reader


def written_until_held_up(job):
    return settled(lambda: len(job.read("blocks"))) * len(BLOCK)


def test_long_lines_are_not_torn_lost_or_reordered(launch):
    def program(rank):
        record("rank")
        gate()
        for number in range(100):
            emit(long_line(rank, number))

    job = launch.py(16, program).ready().release()
    assert job.wait() == 0
    lines = job.read("out").splitlines(keepends=True)
    assert len(lines) == 1600
    for rank in range(16):
        own = [line for line in lines if line.startswith(b"%d " % rank)]
        intact = own == [long_line(rank, number) for number in range(100)]
        assert intact, f"the lines of rank {rank} differ"


@pytest.mark.parametrize("options", [[], ["--line-buffer"]], ids=["pipe", "terminal"])
def test_binary_output_is_unchanged(launch, home, options):
    data = b"\0\r\n\n\r\x03\x04\x1a" + random.Random(1).randbytes(2 * MB) + b"\0\xff"
    (home / "data").write_bytes(data)
    job = launch.sh(2, '[ "$RANK" = 0 ] || cat ../data', options=options)
    assert job.wait() == 0
    unchanged = job.read("out") == data
    assert unchanged


def test_a_line_without_an_end_is_passed_on(launch):
    job = launch.run(1, "head", "-c", 20 * MB, "/dev/zero")
    assert job.wait() == 0
    assert len(job.read("out")) == 20 * MB


@pytest.mark.parametrize("options", [[], [], ["--line-buffer"]])
def test_the_last_words_of_a_crashed_rank_arrive(launch, options):
    def program(rank):
        if rank != 3:
            idle()
        emit(b"~ going\n" * 30000 + b"final result")
        emit(b"final complaint", 2)
        os.kill(os.getpid(), signal.SIGSEGV)

    job = launch.py(4, program, options=options)
    assert job.wait() == 128 + signal.SIGSEGV
    assert job.out.count("~ going\n") == 30000
    assert job.out.endswith("final result")
    assert "final complaint" in job.err


def test_a_prompt_shows_and_gets_its_answer(launch, streams):
    reader, writer = streams.pipe()
    script = """if [ "$RANK" = 0 ]; then printf 'Steps? '; read -r n; echo "running $n"; fi"""
    job = launch.sh(2, script, stdin=reader)
    assert job.until(lambda: job.out == "Steps? ")
    writer.write(b"40\n")
    assert job.wait() == 0
    assert job.out == "Steps? running 40\n"


def test_labels(launch):
    job = launch.sh(2, r"printf 'one\n\ntwo\n'; echo aside >&2", options=["-l"])
    assert job.wait() == 0
    assert job.lines() == ["[0] ", "[0] one", "[0] two", "[1] ", "[1] one", "[1] two"]
    assert sorted(job.err.splitlines()) == ["[0] aside", "[1] aside"]


def test_a_line_written_in_pieces_gets_one_label(launch):
    job = launch.sh(1, "printf begun; gate; echo ' and ended'", options=["-l"])
    assert job.until(lambda: job.out == "[0] begun")
    assert job.release().wait() == 0
    assert job.out == "[0] begun and ended\n"


def test_a_stalled_reader_holds_the_ranks_back(launch, streams):
    job, reader = flood(launch, streams)
    baseline = job.memory_of_machinery()
    job.release()
    assert take(reader, 4096)
    written = written_until_held_up(job)
    assert written <= MOST_BUFFERED
    assert job.memory_of_machinery() - baseline <= MOST_BUFFERED

    owed = written + 4 * MB
    while owed > 0:
        data = take(reader, MB)
        assert data, "output did not resume"
        owed -= len(data)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=signal_name)
def test_a_stalled_reader_does_not_hold_up_a_signal(launch, streams, number):
    job, reader = flood(launch, streams, options=["--grace", 3])
    job.release()
    assert take(reader, 4096)
    written_until_held_up(job)
    assert job.signal(number).wait() == 128 + number
    assert job.survivors() == []
    assert job.messages("rest of the job's stdout is dropped")


@pytest.mark.parametrize("ending", ["signal", "time limit"])
def test_a_slow_reader_loses_nothing_when_the_job_is_ended(launch, streams, ending):
    def program(rank):
        record("rank")
        while True:
            emit(b"x" * 1023 + b"\n")
            save("lines", ".")

    reader, writer = streams.pipe()
    # Writes that leave their pages half empty fill the pipe with far less than its size.
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, MB)
    earlier = sum(os.write(writer.fileno(), bytes(size)) for size in [4096] * 16 + [2049] * 240)
    limit = ["--timeout", 3] if ending == "time limit" else []
    job = launch.py(1, program, stdout=writer, options=limit).ready()
    writer.close()
    settled(lambda: len(job.read("lines")))
    if not limit:
        job.signal(signal.SIGINT)
    assert job.until(lambda: not job.recorded("rank")[0].now())
    taken = 0
    for _ in range(5):
        taken += len(take(reader, 4096))
        time.sleep(1)
    taken += len(take_all(reader))
    assert (taken - earlier) // 1024 >= len(job.read("lines"))
    assert not job.messages("dropped")


def test_a_held_line_is_shown_once_the_job_has_had_a_signal(launch):
    job = launch.sh(1, "trap '' TERM; head -c 4096 /dev/zero; record rank; idle",
                    options=NO_GRACE_LIMIT).ready().signal(signal.SIGTERM)
    assert job.until(lambda: len(job.out) == 4096)


def test_the_job_ends_when_its_reader_has_gone(launch, streams):
    reader, writer = streams.pipe()
    job = launch.sh(4, "while echo another line; do sleep 0.05; done; idle", stdout=writer)
    writer.close()
    assert take(reader, 13)
    reader.close()
    assert job.wait() == 128 + signal.SIGPIPE
    assert job.survivors() == []


def test_a_full_disk_is_reported_once_and_the_ranks_finish(launch, streams):
    script = "echo one; gate; echo two; : >done.$RANK"
    job = launch.sh(2, script, stdout=streams.open("/dev/full", "wb"))
    assert job.until(job.messages)
    assert job.release().wait() == 1
    assert job.count("done.*") == 2
    assert len(job.messages("No space left")) == 1


def test_output_is_tried_again_after_a_write_error(launch, streams, home):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (MB, MB))

    log = home / "log"
    log.write_bytes(bytes(MB))
    job = launch.sh(1, "echo lost; gate; echo kept",
                    stdout=streams.open(log, "ab"), prepare=limit_file_size)
    assert job.until(job.messages)
    log.write_bytes(b"")
    assert job.release().wait() == 1
    assert log.read_text().endswith("kept\n")


def test_slow_ranks_that_buffer_blocks_have_no_torn_lines(launch):
    def program(rank):
        for step in range(600):
            print(rank, "x" * 90, step)
            time.sleep(0.003)

    job = launch.py(4, program)
    assert job.wait() == 0
    assert job.lines() == sorted(f"{rank} {'x' * 90} {step}"
                                 for rank in range(4) for step in range(600))
