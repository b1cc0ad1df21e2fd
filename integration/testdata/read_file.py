"""Copies a file to standard output in one of the ways that programs do, or fails.

Usage: read_file.py METHOD [FILE]. Without a FILE it reads descriptor 3. It asks for the size only where
the method has to, and survives SIGWINCH with a handler.
"""

import mmap
import os
import signal
import sys


def read(file):
    while block := os.read(file, 70_000):
        out.write(block)


def read_until_short(file):
    while out.write(os.read(file, 1 << 20)) == 1 << 20:
        pass


def read_ignoring_errors(file):
    try:
        read(file)
    except OSError:
        if out.tell() == 0:
            raise


def sendfile(file):
    while os.sendfile(out.fileno(), file, None, 1 << 30):
        pass


def splice(file):
    source, sink = os.pipe()
    while length := os.splice(file, sink, 1 << 16):
        out.write(os.read(source, length))


def mapped(file):
    out.write(mmap.mmap(file, 0, access=mmap.ACCESS_COPY))


def seek(file):
    size = os.lseek(file, 0, os.SEEK_END)
    end = os.pread(file, 9, size - 9)
    out.write(os.pread(file, size - 9, 0) + end)


signal.signal(signal.SIGWINCH, lambda *_: None)
with open(1, "wb") as out:
    globals()[sys.argv[1]](os.open(sys.argv[2], os.O_RDONLY) if sys.argv[2:] else 3)
