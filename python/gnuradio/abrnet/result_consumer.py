"""What the blocks that take a classifier's messages have in common."""

import pmt
from gnuradio import gr

from abrnet.io.messages import Result, checked

from .abrnet_python import pdu_to_dict
from .message_block import MessageBlock, with_waiting


class ResultConsumer(MessageBlock):
    """Hands each result on `in` to `consume_result`, and counts other messages in `malformed`.

    Results come from any of a classifier's ports, and from any number of classifiers. `finish` follows the last.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.malformed = 0
        self.log = gr.logger(self.alias())

    def handle_messages(self, first: pmt.pmt_base) -> None:
        for message in with_waiting(first, self):
            self.handle_message(message)

    def handle_message(self, message: pmt.pmt_base) -> None:
        try:
            self.consume_result(checked(pdu_to_dict(message)), message)
        except (ValueError, TypeError) as error:
            self.malformed += 1
            if self.malformed == 1:
                self.log.warn(f"Ignoring messages that are not classifier results. The first: {error}")
        except Exception as error:
            self.keep_error(error)

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        raise NotImplementedError
