"""The network between a minion and its master, on loopback: it sees what passes, and can fail as a real one does."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator

TLS_FIRST_BYTE = b"\x16"


class NetworkPath:
    def __init__(self, master_port: int) -> None:
        self.master_port = master_port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.to_master, self.from_master = bytearray(), bytearray()
        self.connections = self.stopped = 0
        self.stops_tls = self.is_partitioned = False
        self.sockets: list[socket.socket] = []
        self.forgotten: set[socket.socket] = set()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=[self.listener.accept()[0]], daemon=True).start()

    def serve(self, minion: socket.socket) -> None:
        self.sockets.append(minion)
        self.connections += 1
        try:
            if self.is_partitioned or (self.stops_tls and minion.recv(1, socket.MSG_PEEK) == TLS_FIRST_BYTE):
                self.stopped += 1
                return
            master = socket.create_connection(("127.0.0.1", self.master_port))
        except OSError:
            minion.close()
            return
        self.sockets.append(master)
        threading.Thread(target=self.carry, args=[master, minion, self.from_master], daemon=True).start()
        self.carry(minion, master, self.to_master)

    def carry(self, source: socket.socket, sink: socket.socket, seen: bytearray) -> None:
        with contextlib.suppress(OSError):
            while (chunk := source.recv(1 << 16)) and source not in self.forgotten:
                seen += chunk
                sink.sendall(chunk)
        with contextlib.suppress(OSError):
            if source not in self.forgotten:
                sink.shutdown(socket.SHUT_RDWR)

    def quiet_count(self) -> int:
        """The bytes from the master, once none has come for a moment."""
        count = -1
        while count != len(self.from_master):
            count = len(self.from_master)
            time.sleep(0.5)
        return count

    @contextlib.contextmanager
    def partition(self) -> Iterator[None]:
        """Nothing gets through, and neither end is told. The connections of that time stay dead, as behind a NAT."""
        self.is_partitioned = True
        self.forgotten.update(self.sockets)
        yield
        self.is_partitioned = False

    def cut(self) -> None:
        """Ends every connection, and tells both ends."""
        for end in self.sockets:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        for end in [self.listener, *self.sockets]:
            end.close()
