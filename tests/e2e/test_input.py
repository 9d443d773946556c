"""stdin goes to rank 0, or to the ranks that are named, and only as fast as they read it."""

import random
import zlib

import pytest

from harness.launcher import rank_numbers
from harness.streams import MB, MOST_BUFFERED, offer
from ranks.steps import save


def test_200_mb_reach_rank_0(launch, streams):
    def program(rank):
        size = checksum = 0
        with open(0, "rb") as stdin:
            while data := stdin.read(MB):
                size += len(data)
                checksum = zlib.crc32(data, checksum)
        save(f"received.{rank}", f"{size} {checksum}")

    reader, writer = streams.pipe()
    job = launch.py(4, program, stdin=reader)
    reader.close()
    block, checksum = random.Random(2).randbytes(MB - 4), 0
    for number in range(200):
        data = number.to_bytes(4, "big") + block
        checksum = zlib.crc32(data, checksum)
        taken = offer(writer, data)
        assert taken == MB
    writer.close()
    assert job.wait() == 0
    assert job.read("received.0").decode() == f"{200 * MB} {checksum}"


def test_other_ranks_see_the_end_of_input_at_once(launch, streams):
    reader, writer = streams.pipe()
    writer.write(b"for rank 0\n")
    job = launch.sh(4, "cat >input.$RANK && : >eof.$RANK", stdin=reader)
    assert job.until(lambda: job.count("eof.[123]") == 3)
    writer.close()
    assert job.wait() == 0
    assert [job.read(f"input.{rank}") for rank in range(4)] == [b"for rank 0\n", b"", b"", b""]


def test_input_from_a_file(launch, streams, home):
    (home / "input").write_text("first\nsecond\n")
    job = launch.run(2, "cat", stdin=streams.open(home / "input", "rb"))
    assert job.wait() == 0
    assert job.out == "first\nsecond\n"


def test_unread_input_is_not_hoarded(launch, streams):
    reader, writer = streams.pipe()
    job = launch.sh(2, "record rank; gate; echo $RANK", stdin=reader).ready()
    taken = offer(writer, bytes(MOST_BUFFERED + MB), patience=0.5)
    assert taken <= MOST_BUFFERED
    assert job.release().wait() == 0
    assert job.lines() == rank_numbers(2)


def test_a_local_job_leaves_unread_input_to_its_caller(mpiexec, streams):
    """So that mpiexec can be used inside a `while read` loop."""
    reader, writer = streams.pipe()
    writer.write(b"the next case\n")
    writer.close()
    assert mpiexec.sh(2, "sleep 0.2", stdin=reader).wait() == 0
    assert reader.read() == b"the next case\n"


@pytest.mark.parametrize("options, readers", [
    ("--stdin all", [0, 1, 2, 3]),
    ("--stdin 2", [2]),
    ("--stdin none", []),
    ("-s 3,0-1,1", [0, 1, 3]),
])
def test_each_named_rank_gets_all_of_the_input(launch, streams, home, options, readers):
    data = random.Random(3).randbytes(3 * MB)
    (home / "input").write_bytes(data)
    job = launch.sh(4, "cat >input.$RANK", options=options.split(),
                    stdin=streams.open(home / "input", "rb"))
    assert job.wait() == 0
    assert [zlib.crc32(job.read(f"input.{rank}")) for rank in range(4)] == [
        zlib.crc32(data if rank in readers else b"") for rank in range(4)]


@pytest.mark.parametrize("leaving", ["exit", "exec <&-; gate"])
def test_a_rank_that_wants_no_more_input_holds_nobody_back(launch, streams, home, leaving):
    (home / "input").write_bytes(bytes(3 * MB))
    job = launch.sh(3, f'if [ "$RANK" = 1 ]; then {leaving}; else wc -c; fi',
                    options=["-s", "all"], stdin=streams.open(home / "input", "rb"))
    assert job.until(lambda: job.lines() == [str(3 * MB)] * 2)
    assert job.release().wait() == 0
