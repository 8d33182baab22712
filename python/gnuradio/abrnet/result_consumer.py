"""What the blocks that take a classifier's messages have in common."""

from collections.abc import Iterator

import pmt
from gnuradio import gr

from abrnet.io.messages import Result, checked

from .abrnet_python import pdu_to_dict

IN = pmt.intern("in")


def with_waiting(message: pmt.pmt_base, block: gr.basic_block) -> Iterator[pmt.pmt_base]:
    """A message and those queued behind it on `in`, which cost far less to take than to be handed one by one."""
    take_next = block.to_basic_block().delete_head_nowait
    while message is not None:
        yield message
        message = take_next(IN)


class ResultConsumer(gr.basic_block):
    """A message-only block that hands each result on `in` to `consume_result`, and counts the rest in `malformed`."""

    def __init__(self, name: str) -> None:
        gr.basic_block.__init__(self, name=name, in_sig=None, out_sig=None)
        self.malformed = 0
        self.log = gr.logger(self.alias())
        self.message_port_register_in(IN)
        self.set_msg_handler(IN, self.handle_messages)

    def handle_messages(self, first: pmt.pmt_base) -> None:
        for message in with_waiting(first, self):
            self._handle(message)

    def _handle(self, message: pmt.pmt_base) -> None:
        # An exception would end the block's thread, and with it every later result.
        try:
            self.consume_result(checked(pdu_to_dict(message)), message)
        except (ValueError, TypeError) as error:
            self.malformed += 1
            if self.malformed == 1:
                self.log.warn(f"Ignoring messages that are not classifier results. The first: {error}")

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        raise NotImplementedError
