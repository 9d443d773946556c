#!/usr/bin/python3 -IS
"""Stand-ins for the commands with which OpenPBS, Torque and LSF start a task on a node.

It acts as the command that it is linked to, and logs each task in $STAND_IN_JOB/tasks. ssh takes
the place of the scheduler's daemons, but none of its comforts get through:

pbs_tmrsh HOST PROGRAM ARG...
    HOST is spelt as in $PBS_NODEFILE, or is an address. The number of its first line there picks
    the node from the job's own list. No shell reads the arguments. The task has the job's
    variables, a bare PATH, the home directory and no stdin, and writes to the job's output, never
    to the caller. The rest of its session is killed when it exits, and it outlives the command.
    Death by signal N reads as status N, and a failed exec as 254.
pbsdsh [-n INDEX] -- PROGRAM ARG...
    Such a task for each node of the job's own list, or for one. -h HOST picks that as pbs_tmrsh
    does. It exits 0 whatever becomes of them.
    -o means "do not wait" to OpenPBS, and "capture the output" to Torque, which also has -u.
blaunch -n HOST COMMAND...
    A shell runs the command, with the caller's variables and directory.
"""

import contextlib
import getopt
import json
import os
import shlex
import signal
import socket
import subprocess
import sys

SANITIZERS = ("ASAN_OPTIONS", "UBSAN_OPTIONS")
PBS_VARIABLES = ("PBS_", "NCPUS", "OMP_NUM_THREADS", "TMPDIR", "HOME", "USER", *SANITIZERS)
COMMAND = os.path.basename(sys.argv[0])


def refuse(why):
    print(f"{COMMAND}: {why}", file=sys.stderr)
    sys.exit(255)


def job_file(name):
    return os.path.join(os.environ["STAND_IN_JOB"], name)


def start_task(host, argv, env, directory, output=None):
    with open(job_file("tasks"), "a") as log:
        log.write(f"{COMMAND} {host}\n")
    task = json.dumps({"argv": argv, "env": env, "directory": directory})
    remote = shlex.join(["exec", os.path.realpath(__file__), task])
    return subprocess.Popen(["/usr/bin/ssh", "-oBatchMode=yes", host, remote],
                            stdin=subprocess.DEVNULL, stdout=output, stderr=output)


def kill_session(session):
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(pid) == session:
                os.kill(pid, signal.SIGKILL)


def run_task(argv, env, directory):
    """The daemon's part, on the task's node."""
    os.makedirs(env.get("TMPDIR", "/tmp"), exist_ok=True)
    try:
        task = subprocess.Popen(argv, env=env, cwd=directory, start_new_session=True)
    except OSError:
        return 254
    status = task.wait()
    kill_session(task.pid)
    return abs(status)


def read_hosts(path):
    with open(path) as file:
        return file.read().split()


def job_nodes():
    """What the daemons know, whatever PBS_NODEFILE says."""
    return read_hosts(job_file("nodes"))


def node_of_line(host):
    for index, line in enumerate(read_hosts(os.environ["PBS_NODEFILE"])):
        if host in (line, socket.gethostbyname(line)):
            if index >= len(job_nodes()):
                refuse(f"PBS_NODEFILE contains {index} entries, only {len(job_nodes())} in job")
            return job_nodes()[index]
    refuse(f'host "{host}" is not a node in job <{os.environ["PBS_JOBID"]}>')


def start_pbs_task(host, argv, capture=False):
    env = {name: value for name, value in os.environ.items() if name.startswith(PBS_VARIABLES)}
    env["PATH"] = "/bin:/usr/bin"
    with open(job_file("output"), "a") as output:
        return start_task(host, argv, env, env["HOME"], None if capture else output)


def pbs_tmrsh(arguments):
    host, *argv = arguments[1:] if arguments[0] == "-n" else arguments
    return start_pbs_task(node_of_line(host), argv).wait()


def pbsdsh(arguments):
    is_torque = "PBS_NUM_PPN" in os.environ
    try:
        # Without "--", this takes the program's options for its own.
        pairs, argv = getopt.gnu_getopt(arguments, "c:n:h:uo" if is_torque else "c:n:h:so")
    except getopt.GetoptError as error:
        refuse(error)
    options = dict(pairs)
    hosts = job_nodes()
    if "-n" in options:
        hosts = [hosts[int(options["-n"]) % len(hosts)]]
    elif "-h" in options:
        hosts = [node_of_line(options["-h"])]
    elif "-c" in options:
        hosts = [hosts[copy % len(hosts)] for copy in range(int(options["-c"]))]
    elif "-u" in options:
        hosts = list(dict.fromkeys(hosts))

    tasks = []
    for host in hosts:
        tasks.append(start_pbs_task(host, argv, capture=is_torque and "-o" in options))
        if "-s" in options:
            tasks[-1].wait()
    if is_torque or "-o" not in options:
        for task in tasks:
            task.wait()
    return 0


def blaunch(arguments):
    host, *words = arguments[1:] if arguments[0] == "-n" else arguments
    if host not in os.environ["LSB_MCPU_HOSTS"].split()[::2]:
        refuse(f"host {host} is not allocated to the job")
    argv = ["/bin/sh", "-c", " ".join(words)]
    return start_task(host, argv, dict(os.environ), os.getcwd()).wait()


if COMMAND == "stand_in.py":
    sys.exit(run_task(**json.loads(sys.argv[1])))
sys.exit({"pbs_tmrsh": pbs_tmrsh, "pbsdsh": pbsdsh, "blaunch": blaunch}[COMMAND](sys.argv[1:]))
