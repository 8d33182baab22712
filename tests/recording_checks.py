"""What tests ask of a reader."""

from pathlib import Path

import numpy as np
import pytest

from abrnet.errors import FileError
from abrnet.io.recordings import open_recording


def assert_holds(recording, samples, datatype="ci16"):
    step = 2.0 ** -min(int(datatype[2:].split("_")[0]) - 1, 22)
    assert recording.sample_count == len(samples)
    np.testing.assert_allclose(recording.read().view(np.float32), samples.view(np.float32), atol=step, rtol=0)


def refusal(path, **options):
    with pytest.raises(FileError) as caught:
        open_recording(path, **options)
    assert Path(path).stem in str(caught.value)
    assert "\n" not in str(caught.value)
    return str(caught.value)
