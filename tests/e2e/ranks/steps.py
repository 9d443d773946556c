"""What ranks written in Python use to keep in step with the test and with each other."""

import os
import signal
import sys
import time

LIFETIME = 400  # Seconds: longer than any test, yet nothing stays for ever if one is killed.

home = None
rank = None


def run(function, directory):
    global home, rank
    home = directory
    rank = int(os.environ.get("PMI_RANK") or os.environ["PMI_ID"])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.alarm(LIFETIME)
    function(rank)


def save(name, text=""):
    """Append to a file in the job's directory. A new one appears with its text, since whoever
    waits for it may read it at once."""
    path = os.path.join(home, name)
    draft = os.path.join(home, f".draft-{os.urandom(8).hex()}")
    with open(draft, "w") as file:
        file.write(text)
    try:
        os.link(draft, path)
    except FileExistsError:
        with open(path, "a") as file:
            file.write(text)
    os.unlink(draft)


def exists(name):
    return os.path.exists(os.path.join(home, name))


def record(role):
    """Tell the test that this process runs, under a role."""
    with open("/proc/self/stat") as file:
        save(f"{role}.{rank}.pid", file.read())


def gate(name="go"):
    """Wait for Job.release(name), or for another rank's save(name)."""
    while not exists(name):
        time.sleep(0.02)


def idle():
    time.sleep(LIFETIME)
    os._exit(0)


def emit(data, descriptor=1):
    while data:
        data = data[os.write(descriptor, data):]


def this_program(*arguments):
    return [sys.executable, "-IS", sys.argv[0], *arguments]


def name_of_sender(info):
    if not info.si_pid:
        return "kernel"
    with open(f"/proc/{info.si_pid}/comm") as file:
        return file.read().strip()


def log_signals_until_released(number):
    """Wait at the gate, adding the sender of each such signal to caught.RANK."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [number])
    record("rank")
    while not exists("go"):
        info = signal.sigtimedwait([number], 0.02)
        if info and info.si_signo == number:
            save(f"caught.{rank}", name_of_sender(info) + "\n")
    save(f"done.{rank}")
