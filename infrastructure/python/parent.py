"""Turns a prepared interpreter into a parent, which forks one process after another and runs nobody's code.

Each order on stdin brings the three streams of the next fork, and ends the last one. So there is one fork at a time,
and the launch's limits and directories are its alone. The parent never reads those streams: no user's data enters the
memory that later forks copy. Whenever it cannot go on it exits, which ends the launch.
"""

import _signal
import _socket
import binascii
import ctypes
import gc
import json
import os
import select
import sys

STREAMS = 3
PR_SET_PDEATHSIG, PR_GET_DUMPABLE, PR_SET_DUMPABLE, PR_SET_SECCOMP = 1, 3, 4, 22
SECCOMP_MODE_FILTER = 2
SYS_PIDFD_OPEN, SYS_CLOSE_RANGE = 434, 436  # not every build of Python offers them
LAST_DESCRIPTOR = (1 << 32) - 1
INSTRUCTION_BYTES = 8

libc = ctypes.CDLL(None)
libc.prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4
libc.syscall.argtypes = [ctypes.c_long] * 4


class Filter(ctypes.Structure):
    _fields_ = [("length", ctypes.c_ushort), ("program", ctypes.c_char_p)]


def require(condition):
    if not condition:
        os._exit(1)


def prctl(option, first, second=0):
    require(libc.prctl(option, first, second, 0, 0) == 0)


def receive(orders):
    """Returns the next order's terms and streams."""
    terms, rights, _, _ = orders.recvmsg(1 << 14, _socket.CMSG_LEN(4 * STREAMS))
    streams = [fd for _, _, data in rights for fd in memoryview(data).cast("i")]
    require(len(streams) == STREAMS)
    return terms, streams


def snapshot(directories):
    """Returns what would differ if a fork had changed anything in these."""
    found = []
    for directory in directories:
        names, status = os.listdir(directory), os.stat(directory)
        found.append((names, status.st_mode, status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns))
    return found


def confine(streams, program, placeholder):
    """Takes from a fork every hold on its parent."""
    for target, fd in enumerate(streams):
        os.dup2(fd, target)
    require(libc.syscall(SYS_CLOSE_RANGE, STREAMS, LAST_DESCRIPTOR, 0) == 0)
    prctl(PR_SET_PDEATHSIG, _signal.SIGKILL)
    prctl(PR_SET_DUMPABLE, 1)  # so that it can be measured like any other process
    program = program.replace(placeholder, os.getpid().to_bytes(len(placeholder), sys.byteorder))
    installed = Filter(len(program) // INSTRUCTION_BYTES, program)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(installed))


def outlast(fork, orders):
    """Returns once an order has come and the fork is gone. If that ends first, the parent exits as it did."""
    ended = libc.syscall(SYS_PIDFD_OPEN, fork, 0, 0)
    require(ended >= 0)
    if orders not in select.select([orders, ended], [], [])[0]:
        code = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
        os._exit(code if code >= 0 else 128 - code)
    os.kill(fork, _signal.SIGKILL)
    os.waitpid(fork, 0)
    os.close(ended)


def fork_on_order():
    """Returns only in a fork."""
    prctl(PR_SET_DUMPABLE, 0)
    prctl(PR_GET_DUMPABLE, 0)  # it must answer 0, since a filter can make the last call only seem to succeed
    orders = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, 0)
    terms, streams = receive(orders)
    terms = json.loads(terms)
    program, placeholder = binascii.a2b_base64(terms["Filter"]), binascii.a2b_base64(terms["Self"])
    untouched = snapshot(terms["Writable"])
    gc.freeze()  # or a fork's first collection would copy most of the memory
    while fork := os.fork():
        for fd in streams:
            os.close(fd)
        outlast(fork, orders)
        require(snapshot(terms["Writable"]) == untouched)
        _, streams = receive(orders)
    orders.detach()
    confine(streams, program, placeholder)


fork_on_order()
