"""What the blocks that take a classifier's messages have in common."""

import pmt
from gnuradio import gr

from abrnet.io.messages import Result, checked

from .abrnet_python import pdu_to_dict


class ResultConsumer(gr.basic_block):
    """A message-only block that hands each result on `in` to `consume_result`, and counts the rest in `malformed`."""

    def __init__(self, name: str) -> None:
        gr.basic_block.__init__(self, name=name, in_sig=None, out_sig=None)
        self.malformed = 0
        self.log = gr.logger(self.alias())
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.handle_message)

    def handle_message(self, message: pmt.pmt_base) -> None:
        # An exception would end the block's thread, and with it every later result.
        try:
            self.consume_result(checked(pdu_to_dict(message)), message)
        except (ValueError, TypeError) as error:
            self.malformed += 1
            if self.malformed == 1:
                self.log.warn(f"Ignoring messages that are not classifier results. The first: {error}")

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        raise NotImplementedError
