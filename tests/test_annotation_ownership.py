"""What a run may change in a metadata file, and what it must leave."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from abrnet.errors import FileError
from abrnet.io.annotations import AnnotationFile, Findings
from abrnet.io.annotations.fields import is_unedited
from abrnet.io.labelled import load_excerpts
from annotating import annotate, edit, listened, signal, spans, valid
from recording_files import put, ramp, sigmf_pair, stored
from result_messages import result

STORED = Path(__file__).parent / "stored"
SAMPLES = ramp()
HIGH, LOW = signal("BPSK", 100, 200), signal("GFSK", 400, 400, 2, offset=-2e5)
RUN = [HIGH, LOW, listened()]
EDGES = ("core:freq_lower_edge", "core:freq_upper_edge")


@pytest.fixture
def path(tmp_path):
    annotate(path := sigmf_pair(tmp_path / "a", SAMPLES), RUN)
    return path


def labels(metadata):
    return [annotation["core:label"] for annotation in metadata["annotations"]]


@pytest.mark.parametrize(
    "change",
    [
        {"core:label": "my telemetry"},
        {"core:comment": "checked"},
        {"core:generator": "me"},
        {"core:sample_start": 0, "core:sample_count": 20},
        {"core:freq_lower_edge": 433.3e6, "core:freq_upper_edge": 433.4e6},
        {"core:sample_count": 250, "abrnet:place": "nonsense", "abrnet:checksum": []},
    ],
)
@pytest.mark.parametrize("force", [False, True])
def test_any_edit_stays_and_gets_no_twin(path, change, force):
    edited = edit(path, lambda metadata: metadata["annotations"][0].update(change))["annotations"][0]
    saved = annotate(path, [HIGH | {"sample_start": 110}, LOW | {"label": "FSK4"}, listened()], force)
    assert (saved["annotations"][0], labels(saved)[1:]) == (edited, ["FSK4"])


def test_saving_in_a_viewer_is_no_edit(path):
    as_javascript = json.loads(path.read_text(), parse_float=lambda x: float(x) if float(x) % 1 else int(float(x)))
    path.write_text(json.dumps(as_javascript, sort_keys=True))
    assert labels(annotate(path, [listened()])) == []


def test_a_box_drawn_round_many_signals_hides_none_of_them(path):
    whole = {"core:sample_start": 0, "core:sample_count": 1000, EDGES[0]: 432.5e6, EDGES[1]: 433.5e6}
    edit(path, lambda metadata: metadata["annotations"][0].update(whole))
    assert labels(annotate(path, RUN)) == ["BPSK", "GFSK"]


@pytest.mark.parametrize(
    ("run", "left"),
    [
        ([listened()], []),
        ([listened(watched=[0.0, 2e5])], ["GFSK"]),
        ([listened(watched=[-5e5, 5e4, 1.5e5, 5e5])], ["BPSK"]),
        ([listened(350, 650)], ["BPSK"]),
        ([LOW | {"sample_count": 200, "label": "FSK4"}, listened(0, 600)], ["GFSK"]),
        ([HIGH | {"label": "QPSK"}, listened(watched=[9.9e4, 1.01e5])], ["QPSK", "GFSK"]),
        ([result("QPSK", 0, sample_count=1000, signal_id=1)], ["QPSK", "GFSK"]),
    ],
    ids=["all", "a band", "ignore", "a part", "ends inside one", "a narrow look", "the strongest alone"],
)
def test_a_run_replaces_only_where_it_looked(path, run, left):
    assert labels(annotate(path, run)) == left


def test_each_channel_has_its_own(path):
    for channel, label in [(1, "OOK"), (1, "QPSK")]:
        findings = Findings()
        for message in (HIGH | {"label": label}, listened()):
            findings.add(message)
        AnnotationFile(path, None, dict, channels=2, channel=channel).save([findings])
    assert labels(valid(path)) == ["BPSK", "QPSK", "GFSK"]


def test_writers_of_one_file_take_turns(tmp_path):
    path = sigmf_pair(tmp_path / "a", SAMPLES)

    def save(start):
        findings = Findings()
        findings.add(signal("BPSK", start))
        AnnotationFile.beside(path).save([findings])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(save, range(0, 800, 100)))
    assert len(valid(path)["annotations"]) == 8


def copy_of(version, folder):
    shutil.copy(STORED / "annotated-1.cs8", folder)
    return Path(shutil.copy(STORED / f"annotated-{version}.sigmf-meta", folder))


STORED_TUNING = {"sample_rate": 250e3, "rx_freq": 433.92e6}
STORED_RUN = [signal("8PSK", 0, 12000, offset=5e4, bandwidth=2e4, **STORED_TUNING), listened(0, 30000, **STORED_TUNING)]


def test_annotations_of_version_1_stay_unless_forced(tmp_path):
    before = valid(path := copy_of(1, tmp_path))
    after = annotate(path, STORED_RUN)
    assert (after["annotations"], after["captures"]) == (before["annotations"], before["captures"])
    assert labels(annotate(path, STORED_RUN, force=True)) == ["8PSK"]


def test_stored_annotations_of_version_2_are_still_known_as_ours_or_edited(tmp_path):
    before = valid(path := copy_of(2, tmp_path))
    assert [(a["core:label"], is_unedited(a)) for a in before["annotations"]] == [("QPSK", True), ("doorbell", False)]
    assert [(e.label, len(e.samples) > 12000) for e in load_excerpts([path])] == [("doorbell", True)]
    assert labels(annotate(path, STORED_RUN)) == ["8PSK", "doorbell"]


def test_corrected_options_move_every_annotation_with_its_signal(tmp_path):
    path = put(tmp_path / "a.cf32", stored(SAMPLES, "cf32"))
    third = signal("OOK", 850, 100, 3, symbol_rate=2000.0)
    annotate(path, [message | {"rx_freq": 100e6} for message in [*RUN, third]])
    edit(tmp_path / "a.sigmf-meta", lambda metadata: metadata["annotations"][1].update({"core:label": "mine"}))
    halved = {"sample_rate": 5e5, "rx_freq": 144e6}
    saved = annotate(path, [HIGH | halved | {"offset": 5e4, "bandwidth": 2.5e4}, listened(0, 350, **halved)])
    assert (saved["global"]["core:sample_rate"], saved["captures"][0]["core:frequency"]) == (5e5, 144e6)
    assert [(a["core:label"], a[EDGES[0]], a[EDGES[1]], is_unedited(a)) for a in saved["annotations"]] == [
        ("BPSK", 144_037_500, 144_062_500, True),
        ("mine", 143_887_500, 143_912_500, False),
        ("OOK", 144_037_500, 144_062_500, True),
    ]
    assert (saved["annotations"][2]["abrnet:symbol_rate"], saved["annotations"][2]["abrnet:frequency"]) == (
        1e3,
        144.05e6,
    )


def test_a_rate_that_the_user_corrected_by_hand_is_the_users(tmp_path):
    annotate(path := put(tmp_path / "a.cf32", stored(SAMPLES, "cf32")), RUN)
    edit(tmp_path / "a.sigmf-meta", lambda metadata: metadata["global"].update({"core:sample_rate": 999e3}))
    assert annotate(path, RUN)["global"]["core:sample_rate"] == 999e3


def test_a_new_recording_under_the_old_name_starts_afresh(tmp_path):
    path = put(tmp_path / "a.cf32", stored(ramp(20_000), "cf32"))
    first = [listened(0, 15_000, rx_freq=1e8), signal("OOK", 15_000, rx_freq=2e8), listened(15_000, rx_freq=2e8)]
    assert len(annotate(path, first)["captures"]) == 2
    put(path, stored(ramp(16_000), "cf32"))
    saved = annotate(path, [HIGH | {"rx_freq": 3e8}, listened(rx_freq=3e8)])
    assert (spans(saved), [c["core:frequency"] for c in saved["captures"]]) == ([("BPSK", 100, 200)], [3e8])


@pytest.mark.parametrize("version", [1, 2])
def test_training_takes_only_what_a_person_has_touched(tmp_path, caplog, version):
    path = copy_of(1, tmp_path)
    if version == 2:
        second = signal("GFSK", 17000, 12000, 2, offset=-5e4, bandwidth=2e4, **STORED_TUNING)
        annotate(path, [second, *STORED_RUN], force=True)
    with pytest.raises(FileError, match=r"the classifier's own, unedited.*--own-annotations"):
        load_excerpts([path])
    assert len(load_excerpts([path], own_annotations=True)) == 2
    edit(path, lambda metadata: metadata["annotations"][0].update({"core:label": "BPSK"}))
    assert [excerpt.label for excerpt in load_excerpts([path])] == ["BPSK"]
    assert "left out 1 of the classifier's own" in caplog.text
