"""Pipes and terminals to give to a job, and reads and writes that cannot hang."""

import contextlib
import os
import select

from .waiting import DEADLINE

MB = 1 << 20
MOST_BUFFERED = 64 * MB  # what mpiexec may hold for a reader that has stalled


class Streams(contextlib.ExitStack):
    def open(self, what, mode):
        return self.enter_context(open(what, mode, buffering=0))

    def pipe(self):
        reader, writer = os.pipe()
        return self.open(reader, "rb"), self.open(writer, "wb")

    def pipe_with(self, data):
        """The end to read from, of a pipe that has DATA and no more."""
        reader, writer = self.pipe()
        writer.write(data)
        writer.close()
        return reader

    def fifo(self, path):
        """Many ranks can wait for a line each from this at less cost than at a gate."""
        os.mkfifo(path)
        return self.open(path, "r+b")

    def terminal(self):
        """(the keyboard and screen, the device that programs see)"""
        return [self.open(descriptor, "r+b") for descriptor in os.openpty()]


def take(reader, size):
    """One read: None if nothing came in time, and b"" at the end of the stream."""
    readable, _, _ = select.select([reader], [], [], DEADLINE)
    return reader.read(size) if readable else None


def take_waiting(reader):
    """What can be read at once, which may be nothing."""
    return reader.read(MB) if select.select([reader], [], [], 0)[0] else b""


def take_all(reader):
    pieces = []
    while piece := take(reader, MB):
        pieces.append(piece)
    return b"".join(pieces)


def offer(writer, data, patience=DEADLINE):
    """Write until done, refused, or stuck for `patience` seconds; return the bytes taken."""
    os.set_blocking(writer.fileno(), False)
    view, done = memoryview(data), 0
    with contextlib.suppress(BrokenPipeError):
        while done < len(data) and select.select([], [writer], [], patience)[1]:
            done += writer.write(view[done:]) or 0
    return done
