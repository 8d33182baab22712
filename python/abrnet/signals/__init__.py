"""Find every transmission in a stream, follow it, and cut it out.

Frequencies are fractions of the sample rate, and times are numbers of samples since the radio was tuned.
"""
