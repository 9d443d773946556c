"""Hostfiles as the users of Hydra, Intel MPI and Open MPI write them."""

import pytest

from harness.fake_ssh import destinations, fake_ssh
from harness.scenes import WHERE, bash


@pytest.fixture
def hostfile(home):
    return home / "machines"


@pytest.mark.parametrize("text, hosts", [
    ("a\nb\n", "a b"),
    ("# note\n\n\ta \t\n  \nb", "a b"),
    ("a:2\nb\n", "a a b"),
    ("a: 2\nb\n", "a a b"),
    ("a slots=2\nb\n", "a a b"),
    ("a slots=2 max_slots=4\nb\n", "a a b"),
    ("a cpu=2\nb\n", "a a b"),
    ("a 2\nb\n", "a a b"),
    ("a:2 # note\nb#note\n", "a a b"),
    ("a:2\r\nb\r\n", "a a b"),
    ("a:2\rb\r", "a a b"),
    ("\ufeffa\nb\n", "a b"),
    ("a:2\nb ifhn=b-fast\n", "a a b"),
    ("2001:db8::1\n[2001:db8::2]:2\n", "2001:db8::1 2001:db8::2 2001:db8::2"),
    ("n[01-03]\n", "n01 n02 n03"),
    ("a,b\n", "a b"),
    ("r[1-2]n[01-02]\n", "r1n01 r1n02 r2n01 r2n02"),
    ("n[1-2]-ib\n", "n1-ib n2-ib"),
    ("a:0\nb\n", "b"),
    ("a\nb\na\n", "a b a"),
    ("a\nA\n", "a a"),
])
def test_forms(fake_nodes, hostfile, text, hosts):
    hostfile.write_bytes(text.encode())
    job = fake_nodes.start("-f", hostfile, *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == hosts.split()


@pytest.mark.parametrize("option", ["-f", "-hostfile", "-machinefile"])
@pytest.mark.parametrize("others, hosts", [
    ("-n 5", "a a a b a"),
    ("-n 4 -ppn 2", "a a b b"),
    ("-n 2 -host b", "b b"),
])
def test_with_other_options(fake_nodes, hostfile, option, others, hosts):
    hostfile.write_text("a:3\nb\n")
    job = fake_nodes.start(option, hostfile, *others.split(), *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == hosts.split()


def test_user_names(mpiexec, home, hostfile):
    hostfile.write_text("bob@a\nb user=carol\nc\n")
    job = mpiexec.start(*fake_ssh(home), "-f", hostfile, *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == ["a", "b", "c"]
    assert destinations(home) == ["bob@a", "c", "carol@b"]


def test_a_hostfile_may_be_a_pipe(fake_nodes):
    caller = bash(r'''"$1" -f <(printf 'a\nb\n') "${@:2}"''')
    job = fake_nodes.start(*WHERE, caller=caller)
    assert job.wait() == 0
    assert job.by_rank() == ["a", "b"]


@pytest.mark.parametrize("text", ["a slots=2 max_slots=4\n", "a slots=2 max_slots=2\na slots=2\n",
                                  "a\nb max_slots=1\na max_slots=2\n"])
def test_max_slots_refuses_more_ranks(fake_nodes, hostfile, text):
    hostfile.write_text(text)
    assert fake_nodes.run(4, "true", options=["-f", hostfile]).wait() == 0
    job = fake_nodes.run(5, "true", options=["-f", hostfile])
    assert job.wait() == 2
    assert job.messages("max_slots")


@pytest.mark.parametrize("content, named", [
    (b"", "machines"),
    (b"# nothing but a note\n", "machines"),
    (b"a\nb\nc:two\n", r"machines\W+(line )?3"),
    (b"a\nb slots=-1\n", r"machines\W+(line )?2"),
    (b"a\nn[1-\n", r"machines\W+(line )?2"),
    (b"a:2 binding=nonsense\n", "binding"),  # Ignoring it would run the ranks unbound.
    (b"a:4 max_slots=2\n", "machines:1.*max_slots"),
    (b"a binding=core\nb\nA binding=numa\n", "machines:3.*another binding"),
    (b"a\0b\n", "machines"),
    ("a\nb\n".encode("utf-16"), "UTF-16"),
])
def test_a_bad_file_is_named(fake_nodes, hostfile, content, named):
    hostfile.write_bytes(content)
    job = fake_nodes.start("-f", hostfile, *WHERE)
    assert job.wait() == 2
    assert len(job.messages(named)) == 1
    assert job.out == ""


@pytest.mark.parametrize("path", ["/no/such/file", "/dev/zero", "/usr"])
def test_what_is_not_a_hostfile_is_named(fake_nodes, path):
    job = fake_nodes.start("-f", path, *WHERE)
    assert job.wait() == 2
    assert job.messages(path)
