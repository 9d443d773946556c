"""Raw PMI clients. Each accepts a reply only if the strictest real client of its kind would."""

import hashlib
import os
import re
import select
import time

from . import steps

PORT = "tag#0$connentry#00A1[2]FF$"
PORT_KEY = "PARENT_ROOT_PORT_NAME"


class Closed(Exception):
    """The server has closed the connection."""


def succeeded(reply):
    return int(reply.get("rc", 0)) == 0


def pattern(seed, length):
    """Text without a period, so that a lost or moved piece shows."""
    return hashlib.shake_128(str(seed).encode()).hexdigest(length // 2 + 1)[:length]


def connect(client):
    """The calling rank's end of PMI_FD. Nothing has been sent yet."""
    return client(*(int(os.environ[name]) for name in ("PMI_FD", "PMI_RANK", "PMI_SIZE")))


def converse(client, body):
    pmi = connect(client)
    try:
        pmi.start()
        body(pmi)
        pmi.do("finalize")
    except AssertionError as error:
        error.add_note(f"rank {pmi.rank} last sent {pmi.sent!r:.300} and got {pmi.got!r:.300}")
        raise
    steps.save(f"finished.{'child' if pmi.spawned else 'rank'}.{pmi.job}.{pmi.rank}")


class Client:
    """What the dialects share."""

    def __init__(self, descriptor, rank, size):
        self.descriptor = descriptor
        self.rank = rank
        self.size = size
        self.next = (rank + 1) % size
        self.last = rank == size - 1
        self.inbox = b""
        self.sent = self.got = ""
        os.set_blocking(descriptor, False)

    def pump(self, data=b""):
        """Read or write a little, whichever is possible first; return what is unsent."""
        readable, _, _ = select.select([self.descriptor], [self.descriptor] if data else [], [])
        try:
            if not readable:
                return data[os.write(self.descriptor, data):]
            chunk = os.read(self.descriptor, 1 << 18)
        except BlockingIOError:
            return data
        except ConnectionError:
            chunk = b""
        if not chunk:
            raise Closed(f"after {self.sent!r:.300}")
        self.inbox += chunk
        return data

    def write(self, text):
        self.sent = text
        data = text.encode("latin-1")
        while data:
            data = self.pump(data)

    def take(self, count):
        while len(self.inbox) < count:
            self.pump()
        self.got, self.inbox = self.inbox[:count].decode("latin-1"), self.inbox[count:]
        return self.got

    def read_line(self):
        while b"\n" not in self.inbox:
            self.pump()
        line = self.take(self.inbox.index(b"\n") + 1)
        assert line.startswith("cmd=")
        fields = [word.partition("=") for word in line[:-1].split(" ") if word]
        assert all(key and value for key, _, value in fields), "a word is not key=value"
        return {key: value for key, _, value in reversed(fields)}

    def greet(self, version, subversion):
        self.write(f"cmd=init pmi_version={version} pmi_subversion={subversion}\n")
        reply = self.read_line()
        assert (reply["cmd"], reply["rc"]) == ("response_to_init", "0")
        assert int(reply["pmi_version"]) == version
        self.subversion = int(reply["pmi_subversion"])

    def receive(self, request):
        reply = self.read()
        assert reply["cmd"] == self.reply_name(request)
        return reply

    def ask(self, request, **fields):
        self.write(self.encode(request, **fields))
        return self.receive(request)

    def do(self, request, **fields):
        reply = self.ask(request, **fields)
        assert succeeded(reply)
        return reply

    def put(self, key, value):
        self.write(self.put_request(key, value))
        assert succeeded(self.receive(self.PUT))

    def get(self, key):
        """The value, or None if the server says that there is none."""
        self.write(self.get_request(key))
        return self.value_of(self.receive(self.GET))

    def exchange(self, keys=1, length=20):
        """Everyone puts, meets, and gets everything; return whether all of it was right."""
        for key in range(keys):
            self.put(f"-all-{key}-{self.rank}", pattern((key, self.rank), length))
        self.barrier()
        return all(self.get(f"-all-{key}-{rank}") == pattern((key, rank), length)
                   for rank in range(self.size) for key in range(keys))

    def takes_the_fault(self):
        """True for the last rank, once the others have had time to get where they are going."""
        steps.save(f"up.{self.rank}")
        if self.last:
            for rank in range(self.size):
                steps.gate(f"up.{rank}")
            time.sleep(0.3)
            steps.save("fault")
        return self.last


class Pmi1(Client):
    PUT, GET = "put", "get"
    PUBLISH, LOOKUP, UNPUBLISH = "publish_name", "lookup_name", "unpublish_name"
    SERVICE = "service"
    REPLIES = {"get_maxes": "maxes", "get_appnum": "appnum", "get_my_kvsname": "my_kvsname",
               "get_universe_size": "universe_size", "put": "put_result", "get": "get_result",
               "barrier_in": "barrier_out", "finalize": "finalize_ack", "spawn": "spawn_result",
               "publish_name": "publish_result", "lookup_name": "lookup_result",
               "unpublish_name": "unpublish_result"}

    def read(self):
        return self.read_line()

    def reply_name(self, request):
        return self.REPLIES[request]

    def encode(self, request, **fields):
        words = [f"{key}={value}" for key, value in {"cmd": request, **fields}.items()]
        return " ".join(words) + "\n"

    def start(self):
        self.greet(1, 1)
        maxes = self.do("get_maxes")
        self.name_max = int(maxes["kvsname_max"])
        self.key_max = int(maxes["keylen_max"])
        self.value_max = int(maxes["vallen_max"])
        self.appnum = int(self.do("get_appnum")["appnum"])
        self.job = self.do("get_my_kvsname")["kvsname"]
        self.spawned = os.environ.get("PMI_SPAWNED", "0") != "0"

    def put_request(self, key, value):
        return self.encode("put", kvsname=self.job, key=key, value=value)

    def get_request(self, key):
        return self.encode("get", kvsname=self.job, key=key)

    def value_of(self, reply):
        return reply["value"] if succeeded(reply) else None

    def job_attribute(self, key):
        return self.get(key)

    def barrier(self):
        self.do("barrier_in")

    def ask_to_spawn(self, commands, like_intel=False, port=True, pause=0.005):
        """Commands are (count, argv, info). Intel MPI orders the lines its own way."""
        lines = []
        for index, (count, argv, info) in enumerate(commands):
            lines += ["mcmd=spawn", f"nprocs={count}", f"execname={argv[0]}",
                      f"totspawns={len(commands)}", f"spawnssofar={index + 1}"]
            arguments = [f"arg{number}={word}" for number, word in enumerate(argv[1:], 1)]
            total = [f"argcnt={len(arguments)}"]
            lines += arguments + total if like_intel else total + arguments
            if port and (like_intel or index == 0):
                lines += ["preput_num=1", f"preput_key_0={PORT_KEY}", f"preput_val_0={PORT}"]
            lines.append(f"info_num={len(info)}")
            for number, (key, value) in enumerate(info.items()):
                lines += [f"info_key_{number}={key}", f"info_val_{number}={value}"]
            lines.append("endcmd")
        for piece in lines if like_intel else ["\n".join(lines)]:
            self.write(piece + "\n")
            time.sleep(pause)
        return self.receive("spawn")

    def spawn(self, commands, **style):
        reply = self.ask_to_spawn(commands, **style)
        assert reply["rc"] == "0"
        if "errcodes" in reply:
            assert reply["errcodes"].split(",") == ["0"] * sum(count for count, _, _ in commands)


class Pmi2(Client):
    """As MPICH speaks it: the length is padded on the left, and nothing is escaped."""

    PUT, GET = "kvs-put", "kvs-get"
    PUBLISH, LOOKUP, UNPUBLISH = "name-publish", "name-lookup", "name-unpublish"
    SERVICE = "name"
    LENGTH = "%6d"
    FIELD = r"([^=; ]+)=([^;]+);"
    HELLO = {}
    key_max, value_max = 64, 1024

    def reply_name(self, request):
        return f"{request}-response"

    def escape(self, value):
        return value

    def frame(self, pairs):
        body = "".join(f"{key}={self.escape(str(value))};" for key, value in pairs)
        return self.LENGTH % len(body) + body

    def encode(self, request, **fields):
        return self.frame([("cmd", request), *fields.items()])

    def read(self):
        header = self.take(6)
        assert re.fullmatch(r" *\d+ *", header)
        body = self.take(int(header))
        pairs = re.findall(self.FIELD, body)
        assert body.startswith("cmd=")
        assert "".join(f"{key}={value};" for key, value in pairs) == body
        return {key: value.replace(";;", ";") for key, value in reversed(pairs)}

    def start(self):
        self.greet(2, 0)
        self.hello = self.do("fullinit", pmirank=self.rank, **self.HELLO)
        assert (int(self.hello["rank"]), int(self.hello["size"])) == (self.rank, self.size)
        self.appnum = int(self.hello["appnum"])
        self.spawned = "spawner-jobid" in self.hello
        self.job = self.do("job-getid")["jobid"]
        assert self.job

    def put_request(self, key, value):
        return self.encode("kvs-put", key=key, value=value)

    def get_request(self, key):
        return self.encode("kvs-get", jobid=self.job, srcid=-1, key=key)

    def value_of(self, reply):
        if not succeeded(reply) or reply["found"] == "FALSE":
            return None
        assert reply["found"] == "TRUE"
        return reply["value"]

    def job_attribute(self, key):
        return self.value_of(self.ask("info-getjobattr", key=key))

    def node_attribute(self, key, wait):
        return self.value_of(self.ask("info-getnodeattr", key=key, wait=wait))

    def barrier(self):
        # Some servers answer a fence early, so MPICH follows it with this get.
        self.do("kvs-fence")
        self.get("-NONEXIST-KEY")

    def spawn(self, commands):
        pairs = [("cmd", "spawn"), ("ncmds", len(commands)),
                 ("preputcount", 1), ("ppkey0", PORT_KEY), ("ppval0", PORT)]
        for count, argv, info in commands:
            pairs += [("subcmd", argv[0]), ("maxprocs", count), ("argc", len(argv) - 1)]
            pairs += [(f"argv{number}", word) for number, word in enumerate(argv[1:])]
            pairs.append(("infokeycount", len(info)))
            for number, (key, value) in enumerate(info.items()):
                pairs += [(f"infokey{number}", key), (f"infoval{number}", value)]
        self.write(self.frame(pairs))
        reply = self.receive("spawn")
        assert succeeded(reply) and reply["jobid"]


class Slurm(Pmi2):
    """As libpmi2 speaks it: the length is padded on the right, and ';' is doubled."""

    LENGTH = "%-6d"
    FIELD = r"([^=; ]+)=((?:[^;]|;;)*);"
    HELLO = {"threaded": "FALSE"}

    def escape(self, value):
        return value.replace(";", ";;")

    def read(self):
        reply = super().read()
        assert "rc" in reply
        return reply
