"""What reaches mpiexec and its proxies through a -launcher-exec program that misbehaves."""

import random

import pytest

from harness.fake_ssh import destinations, fake_ssh
from harness.scenes import WHERE

# Passes on what a real proxy says, up to the line in which it announces itself.
ANNOUNCE = """
exec 3< <(proxy)
while read -r line <&3; do
    echo "$line"
    [[ $line != *"volley-proxy protocol"* ]] || break
done
"""
GARBAGE = {
    "ones": b"\xff" * 4096,
    "zeros": bytes(4096),
    "text": b"You have new mail.\n" * 100,
    **{f"random-{seed}": random.Random(seed).randbytes(4096) for seed in range(3)},
}


def launch_with(mpiexec, home, script, *options):
    """Host `odd` gets the script instead of a proxy. Host `good` runs a rank that never ends."""
    launcher = fake_ssh(home, f'[ "$destination" = odd ] || proxy\n{script}')
    return mpiexec.sh(2, "idle", options=[*launcher, "-hosts", "good,odd", *options])


def failed_cleanly(job):
    """Whether mpiexec itself ended the job, blamed the right host, and left nothing."""
    return job.wait() == 1 and job.messages(r"\bodd\b") and job.survivors() == []


def test_the_launcher_is_called_once_for_each_host(mpiexec, home):
    job = mpiexec.start(*fake_ssh(home), "-hosts", "a,bob@b,c,a,d", "--fanout", 2, *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == ["a", "b", "c", "a", "d"]
    assert destinations(home) == ["a", "bob@b", "c", "d"]


def test_arguments_and_variables_stay_off_the_remote_command_line(mpiexec, home):
    launcher = fake_ssh(home, 'echo "$command" >"${0%/*}/command"; proxy')
    job = mpiexec.start(*launcher, "-hosts", "a", "-genv", "KEY", "private", "true", "private")
    assert job.wait() == 0
    assert "private" not in (home / "command").read_text()


@pytest.mark.parametrize("noise", ["echo Welcome", "printf 'no newline'", "seq 5000",
                                   r"printf '\0\377\033[2J'", "echo volley-proxy"])
def test_noise_before_the_proxy_is_skipped(mpiexec, home, noise):
    job = mpiexec.start(*fake_ssh(home, f"{noise}; proxy"), "-hosts", "a,b", *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == ["a", "b"]


def test_a_channel_that_carries_one_byte_at_a_time(mpiexec, home):
    script = "dd bs=1 status=none | proxy | dd bs=1 status=none"
    job = mpiexec.start(*fake_ssh(home, script), "-hosts", "a,b", *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == ["a", "b"]


def test_another_version_of_the_protocol(mpiexec, home):
    job = launch_with(mpiexec, home, "echo 'volley-proxy protocol 9999'; exec sleep 400")
    assert failed_cleanly(job)
    assert job.messages("9999")


@pytest.mark.parametrize("kind", GARBAGE)
def test_garbage_from_a_proxy(mpiexec, home, kind):
    (home / "garbage").write_bytes(GARBAGE[kind])
    assert failed_cleanly(launch_with(mpiexec, home, f"{ANNOUNCE} cat {home}/garbage; cat <&3"))


@pytest.mark.parametrize("kind", GARBAGE)
def test_garbage_to_a_proxy(mpiexec, home, kind):
    (home / "garbage").write_bytes(GARBAGE[kind])
    script = f"proxy < <(cat {home}/garbage - 2>&-)"
    assert failed_cleanly(launch_with(mpiexec, home, script))


def test_a_channel_that_ends_inside_a_frame(mpiexec, home):
    assert failed_cleanly(launch_with(mpiexec, home, ANNOUNCE + r"printf '\0\0\0'"))


@pytest.mark.parametrize("script", ["exec sleep 400", "exec yes", "exec cat /dev/zero"])
def test_a_proxy_that_never_announces_itself(mpiexec, home, script):
    launcher = fake_ssh(home, script)
    assert failed_cleanly(mpiexec.start(*launcher, "-hosts", "odd", "--launch-timeout", 1, "true"))


def test_a_launcher_that_succeeds_without_a_proxy(mpiexec, home):
    assert failed_cleanly(launch_with(mpiexec, home, "exit 0"))


def test_the_complaint_of_a_failed_launcher_is_shown(mpiexec, home):
    job = launch_with(mpiexec, home, "echo 'Permission denied (publickey).' >&2; exit 255")
    assert failed_cleanly(job)
    assert "Permission denied" in job.err


def test_a_failure_deep_in_the_tree_names_its_own_host(mpiexec, home):
    job = mpiexec.start(*fake_ssh(home, '[ "$destination" = odd ] || proxy; exit 255'),
                        "-hosts", "h1,h2,h3,odd", "--fanout", 1, "sleep", 400)
    assert failed_cleanly(job)


def test_a_missing_launcher_is_named(mpiexec, home):
    job = mpiexec.start("-launcher-exec", home / "absent-ssh", "-hosts", "a", "true")
    assert job.wait() == 1
    assert job.messages("absent-ssh")


def test_a_host_with_a_user_does_not_relay_for_hosts_without(mpiexec, home):
    # What bob's proxy started would run as bob.
    script = """
        [[ $destination == *@* || -z $AS_BOB ]] || touch "${0%/*}/relayed"
        [[ $destination != bob@* ]] || export AS_BOB=1
        proxy"""
    job = mpiexec.start(*fake_ssh(home, script), "-hosts", "bob@a,b,bob@c,d", "--fanout", 1, *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == ["a", "b", "c", "d"]
    assert not (home / "relayed").exists()
