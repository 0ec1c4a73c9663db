# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""TAP for functions named test_*, and packets as a router sees them."""
import socket
import struct
import sys
import time
import traceback
import zlib
from contextlib import contextmanager

CNP = 0x81
ACK = 0x11
FIRST_EXTENSION_OPCODE = 0xe0
ROCE_PORT = 4791

ETH_P_ALL, SOL_PACKET, PACKET_AUXDATA, SO_RCVBUFFORCE = 3, 263, 8, 33


def main(namespace):
    """Arguments choose the tests whose names contain them."""
    tests = [(name[5:].replace("_", " "), test) for name, test in namespace.items()
             if name.startswith("test_") and any(word in name for word in sys.argv[1:] or [""])]
    print(f"1..{len(tests)}")
    for number, (name, test) in enumerate(tests, 1):
        try:
            test()
            print(f"ok {number} {name}", flush=True)
        except Exception:
            traceback.print_exc(file=sys.stdout)
            print(f"not ok {number} {name}", flush=True)


def expect(what, value, least=float("-inf"), most=float("inf")):
    print(f"# {what}: {value:.4g}", flush=True)
    assert least <= value <= most, f"{what} is {value}, not from {least} to {most}"


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def icrc(datagram):
    """Of an IPv4 datagram, up to where its ICRC goes."""
    masked = bytearray(datagram)
    for offset in 1, 8, 10, 11, 26, 27, 32:
        masked[offset] = 0xff
    return struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked))


class Packet:
    def __init__(self, frame, vlan_tci):
        self.ip = frame[14:]
        self.dscp, self.ecn = divmod(self.ip[1], 4)
        self.source_port, _, _, self.checksum = struct.unpack_from("!4H", self.ip, 20)
        self.bth, self.rest = self.ip[28:40], self.ip[40:-4]
        self.opcode = self.bth[0]
        self.qpn = int.from_bytes(self.bth[5:8], "big")
        self.vlan_priority = vlan_tci >> 13


@contextmanager
def packet_socket(port):
    with port.node.entered():
        sock = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        sock.bind((port.name, ETH_P_ALL))
    with sock:
        yield sock


@contextmanager
def capture(port):
    """Yields a list. When the block ends, it holds the RoCE packets that came in at the port."""
    packets = []
    with packet_socket(port) as sock:
        sock.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20)
        sock.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        yield packets
        sock.setblocking(False)
        while True:
            try:
                frame, [(_, _, auxiliary)], _, address = sock.recvmsg(2048, 64)
            except BlockingIOError:
                break
            if address[2] != socket.PACKET_OUTGOING and frame[36:38] == ROCE_PORT.to_bytes(2):
                packets.append(Packet(frame, *struct.unpack_from("H", auxiliary, 16)))
    assert packets, "nothing was captured"
