"""A rank's side of PMIx: it has programs/pmix_client.c make the calls, with the real libpmix."""

import json
import os
import subprocess

from . import steps

SUCCESS = 0
TIMED_OUT = -24
NOT_FOUND = -46
NOT_SUPPORTED = -47
DUPLICATE_KEY = -53
WILDCARD = 2**32 - 2

COLLECT = {"pmix.collect": True}
ON_THIS_NODE = {"pmix.immediate": True}  # A get with this asks no other node.


def server_address():
    host, _, port = os.environ["PMIX_SERVER_URI41"].partition(";tcp4://")[2].partition(":")
    assert host == "127.0.0.1"
    return host, int(port)


def encode(argument):
    """A tuple is a process, (namespace, rank), and a dict holds infos."""
    if isinstance(argument, tuple):
        return [f"@{argument[1]}:{argument[0]}"]
    if isinstance(argument, dict):
        return [f"+{type(value).__name__}:{key}={value}" for key, value in argument.items()]
    return [str(argument)]


def converse(body):
    pmix = Pmix().start()
    body(pmix)
    pmix.finish()


class Pmix:
    def __init__(self, **how):
        self.client = subprocess.Popen([os.environ["TEST_PMIX_CLIENT"]], text=True,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE, **how)
        self.job = os.environ["PMIX_NAMESPACE"]
        self.rank = steps.rank
        self.size = int(os.environ["PMI_SIZE"])
        self.spawned = "PMI_SPAWNED" in os.environ
        self.me = self.proc(self.rank)
        self.all = self.proc(WILDCARD)

    def proc(self, rank):
        return self.job, rank

    def ask(self, call, *arguments):
        """(the status, a list of what the call returned)"""
        words = [word for argument in arguments for word in encode(argument)]
        print(call, *words, sep="\t", file=self.client.stdin, flush=True)
        reply = self.client.stdout.readline()
        assert reply, f"the client died in {call}"
        status, *results = json.loads(reply)
        return status, results

    def status(self, call, *arguments):
        return self.ask(call, *arguments)[0]

    def do(self, call, *arguments):
        status, results = self.ask(call, *arguments)
        assert status == SUCCESS, f"rank {self.rank}: {call} {str(arguments)[:200]} gave {status}"
        return results

    def start(self):
        name, self.version = self.do("init")
        assert tuple(name) == self.me
        assert self.get(self.all, "pmix.job.size") == self.size
        return self

    def get(self, proc, key, *infos):
        return self.do("get", proc, key, *infos)[0]

    def fence(self, *arguments):
        self.do("fence", *arguments)

    def put_card(self):
        self.do("put", {"card": f"card of {self.rank}"})

    def has_cards(self, ranks, *infos):
        return all(self.get(self.proc(rank), "card", *infos) == f"card of {rank}" for rank in ranks)

    def close(self):
        self.client.stdin.close()
        assert self.client.wait() == 0

    def finish(self):
        self.do("finalize")
        self.close()
        steps.save(f"finished.{'child' if self.spawned else 'rank'}.{self.job}.{self.rank}")
