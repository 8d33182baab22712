id: abrnet_radioml_source
label: RadioML Source
category: '[ABRNet]'
flags: [python]

parameters:
-   id: path
    label: Dataset
    dtype: file_open
    default: ''
-   id: classes
    label: Classes
    dtype: string
    default: ''
    hide: ${ 'none' if classes else 'part' }
-   id: min_snr
    label: Min SNR (dB)
    dtype: raw
    default: None
    hide: ${ 'part' if min_snr is None else 'none' }
-   id: max_snr
    label: Max SNR (dB)
    dtype: raw
    default: None
    hide: ${ 'part' if max_snr is None else 'none' }
-   id: shuffle
    label: Shuffle
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: repeat
    label: Repeat
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: seed
    label: Seed
    dtype: int
    default: '0'
    hide: part

outputs:
-   domain: stream
    dtype: complex

asserts:
- ${ min_snr is None or max_snr is None or min_snr <= max_snr }
- ${ seed >= 0 }

templates:
    imports: from gnuradio import abrnet
    make: |-
        abrnet.radioml_source(
            path=${path},
            classes=${classes},
            min_snr=${min_snr},
            max_snr=${max_snr},
            shuffle=${shuffle},
            repeat=${repeat},
            seed=${seed},
        )

documentation: |-
    Plays the frames of a RadioML dataset end to end.

    Output:
        out: complex samples. Each frame starts with the tags radioml_frame, true_label and true_snr

    Parameters:
        Dataset: a RadioML 2016 or RML22 pickle, its .tar.bz2, the 2018.01A HDF5 file or an .npz. Empty plays regenerated frames
        Classes: separated by commas, such as BPSK, QPSK; empty plays all
        Min SNR, Max SNR: the SNR labels to play, inclusive; None for no limit
        Shuffle: play in a random order
        Repeat: play for ever; add a Throttle
        Seed: of the order, and of regenerated frames

file_format: 1
