import numpy as np
import pmt
import pytest
from gnuradio import abrnet, blocks, gr

from abrnet.errors import FileError
from dataset_files import WRITERS, arrays_of, make_cells, write_hdf5
from flowgraphs import Chain
from streams import assert_tiled, column

CELLS = make_cells()
ARRAYS = arrays_of(CELLS)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "RML2016.10a.tar.bz2"
    path.write_bytes(WRITERS["tar.bz2"](CELLS))
    return path


def play(source, most_samples=10**6):
    """Return the samples, and for each tag key a list of (offset, value)."""
    graph, head, sink = gr.top_block(), blocks.head(8, most_samples), blocks.vector_sink_c()
    graph.connect(source, head, sink)
    graph.run()
    tags = {}
    for tag in sink.tags():
        tags.setdefault(pmt.to_python(tag.key), []).append((tag.offset, pmt.to_python(tag.value)))
    return np.array(sink.data()), tags


def test_frames_play_in_order_with_their_truth(path):
    samples, tags = play(abrnet.radioml_source(path))
    np.testing.assert_array_equal(samples, (ARRAYS["iq"][:, 0] + 1j * ARRAYS["iq"][:, 1]).ravel())
    expected = {"radioml_frame": range(27), "true_label": ARRAYS["modulation"], "true_snr": ARRAYS["snr"]}
    assert tags == {key: list(zip(range(0, 27 * 128, 128), values, strict=True)) for key, values in expected.items()}


def test_filtering_shuffling_and_repeating(path):
    def order(seed):
        source = abrnet.radioml_source(path, ["QPSK", "GFSK"], min_snr=0, shuffle=True, repeat=True, seed=seed)
        samples, tags = play(source, 24 * 128)
        indices = [index for _, index in tags["radioml_frame"]]
        np.testing.assert_array_equal(samples.real, ARRAYS["iq"][indices, 0].ravel())
        assert [label for _, label in tags["true_label"]] == ARRAYS["modulation"][indices].tolist()
        return indices

    first = order(seed=1)
    assert sorted(first[:12]) == sorted(first[12:]) == [0, 1, 2, 6, 7, 8, 18, 19, 20, 24, 25, 26]
    assert first[:12] != first[12:]
    assert order(seed=1) == first != order(seed=2)


def test_a_2018_frame_is_eight_windows(tmp_path):
    path = write_hdf5(tmp_path / "gold.hdf5", np.ones((2, 1024), complex), [12, 23], [30, -2])
    results = Chain(abrnet.radioml_source(path), abrnet.classifier("radioml")).finish()
    assert column(results, "true_label") == ["QAM16"] * 8 + ["OQPSK"] * 8
    assert column(results, "true_snr") == [30] * 8 + [-2] * 8


@pytest.mark.parametrize("lost", [0, 50])
def test_with_no_settings_the_classifier_labels_each_frame(lost):
    source = abrnet.radioml_source(classes="BPSK, CPFSK", min_snr=16, shuffle=True)
    results = Chain(source, blocks.skiphead(8, lost), abrnet.classifier()).finish()
    assert (len(results), set(column(results, "model"))) == (400 - bool(lost), {"radioml"})
    assert_tiled(results, 400 * 128 - lost)
    assert np.mean([result["label"] == result["true_label"] for result in results]) > 0.95


def test_a_bad_file_raises_in_the_constructor(tmp_path):
    with pytest.raises(FileError, match=r"absent\.pkl"):
        abrnet.radioml_source(tmp_path / "absent.pkl")
