"""What the user says about a recording, and which of its channels that selects."""

from dataclasses import dataclass, replace

from abrnet.errors import FileError
from abrnet.io.recordings.recording import Recording
from abrnet.io.recordings.sample_formats import short_name


@dataclass(frozen=True)
class Options:
    datatype: str | None = None
    channel: int | None = None
    audio: bool = False
    salvage: bool = False


def paired(recording: Recording, options: Options) -> Recording:
    """In a file with no notion of I and Q, take real channels two at a time, unless they are said to be audio."""
    if not recording.audio or options.audio:
        return recording
    datatype = "c" + recording.datatype[1:]
    if recording.channels % 2 == 0:
        return replace(recording, datatype=datatype, channels=recording.channels // 2)
    if recording.channels > 1:
        return recording
    if options.datatype != datatype:
        ways = f"--audio reads it as a receiver's audio, and --format {short_name(datatype)} as I and Q in turn"
        raise FileError(recording.path, f"is real-valued, not I/Q; {ways}")
    captures = [replace(capture, sample_start=capture.sample_start // 2) for capture in recording.captures]
    return replace(recording, datatype=datatype, sample_count=(recording.sample_count or 0) // 2, captures=captures)


def select_channel(recording: Recording, options: Options) -> Recording:
    """Refuse to guess: real samples need `audio`, and several channels need `channel`."""
    path, count = recording.path, recording.channels
    if recording.audio and not options.audio:
        raise FileError(path, "is real-valued audio, not I/Q; --audio reads it as a receiver's audio")
    if options.audio and not recording.audio:
        raise FileError(path, f"holds I/Q samples ({recording.datatype}), and --audio is for real ones, such as rs16")
    if options.channel is None and count > 1:
        raise FileError(path, f"has {count} channels; choose one with --channel, from 0 to {count - 1}")
    if not 0 <= (options.channel or 0) < count:
        held = "one channel, 0" if count == 1 else f"channels 0 to {count - 1}"
        raise FileError(path, f"has {held}, so there is no --channel {options.channel}")
    return replace(recording, channel=options.channel or 0)
