"""A real SMTP server on loopback, which keeps what it is sent."""

import socket
from contextlib import contextmanager
from email import message_from_bytes, policy
from queue import Queue

from aiosmtpd.controller import Controller


class MailServer:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.unknown_addresses = set()
        # Called with each message, before the sender is told that it has arrived.
        self.on_message = lambda: None
        self._messages = Queue()

    @contextmanager
    def running(self, **options):
        controller = Controller(self, "127.0.0.1", self.port, server_hostname="lab", **options)
        controller.start()
        try:
            yield self
        finally:
            controller.stop()

    def take(self):
        """What has come since it was last asked, as pairs of the recipients and the message."""
        return [self._messages.get() for _ in range(self._messages.qsize())]

    def wait(self):
        return self._messages.get(timeout=60)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.unknown_addresses:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        message = message_from_bytes(envelope.content, policy=policy.default)
        self._messages.put((envelope.rcpt_tos, message))
        self.on_message()
        return "250 OK"
