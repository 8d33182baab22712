"""Write samples to standard output at a radio's pace, a packet when its last sample is due.

usage: radio.py FILE RATE PACKET SAMPLES START, the last in seconds since the epoch.
"""

import sys
import time
from pathlib import Path

SAMPLE_BYTES = 8

if __name__ == "__main__":
    data = Path(sys.argv[1]).read_bytes()
    rate, packet, samples, start = map(float, sys.argv[2:])
    size = int(packet) * SAMPLE_BYTES
    for index in range(int(samples / packet)):
        time.sleep(max(0, start + (index + 1) * packet / rate - time.time()))
        at = index % (len(data) // size) * size
        sys.stdout.buffer.write(data[at : at + size])
        sys.stdout.buffer.flush()
