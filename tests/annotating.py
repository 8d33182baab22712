"""Messages of the `signals` port with known values, and the annotations that they become."""

import json
import os

import sigmf

from abrnet.io.annotations import AnnotationFile, Findings
from abrnet.io.recordings import open_recording
from abrnet.io.recordings.sigmf_files import metadata_path
from result_messages import result


def signal(label="BPSK", start=0, count=100, signal_id=1, event="end", **extra):
    message = result(label, start, sample_count=count, signal_id=signal_id, event=event, **{"run_id": "a"} | extra)
    del message["rank"]
    return message


def listened(start=0, count=1000, **extra):
    message = signal("noise", start, count, event="listened", **extra)
    del message["signal_id"]
    return message


def annotate(path, results, force=False):
    findings = Findings()
    for one in results:
        findings.add(one)
    AnnotationFile.for_recording(open_recording(path), metadata_path(path), force).save([findings])
    return valid(metadata_path(path))


def valid(meta_path):
    sigmf.validate.main((str(meta_path),))  # what sigmf_validate runs; it exits on a fault
    return json.loads(meta_path.read_bytes())


def spans(metadata):
    return [(a.get("core:label"), a["core:sample_start"], a["core:sample_count"]) for a in metadata["annotations"]]


def edit(meta_path, change):
    metadata = json.loads(meta_path.read_bytes())
    change(metadata)
    meta_path.write_text(json.dumps(metadata))
    return metadata


def fill_disk(monkeypatch):
    def fsync(_):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "fsync", fsync)
