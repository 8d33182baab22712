id: abrnet_result_filter
label: ABRNet Result Filter
category: '[ABRNet]'
flags: [python]

parameters:
-   id: labels
    label: Labels
    dtype: string
    default: ''
-   id: min_confidence
    label: Min Confidence
    dtype: real
    default: '0'
-   id: changes_only
    label: Changes Only
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: min_frequency
    label: Min Frequency (Hz)
    dtype: raw
    default: None
    hide: ${ 'part' if min_frequency is None else 'none' }
-   id: max_frequency
    label: Max Frequency (Hz)
    dtype: raw
    default: None
    hide: ${ 'part' if max_frequency is None else 'none' }

inputs:
-   domain: message
    id: in

outputs:
-   domain: message
    id: pass
    optional: true
-   domain: message
    id: fail
    optional: true
-   domain: message
    id: enable
    optional: true

asserts:
- ${ 0 <= min_confidence <= 1 }
- ${ min_frequency is None or max_frequency is None or min_frequency < max_frequency }

templates:
    imports: from gnuradio import abrnet
    make: |-
        abrnet.result_filter(
            labels=${labels},
            min_confidence=${min_confidence},
            changes_only=${changes_only},
            min_frequency=${min_frequency},
            max_frequency=${max_frequency},
        )
    callbacks:
    - set_labels(${labels})
    - set_min_confidence(${min_confidence})
    - set_changes_only(${changes_only})
    - set_frequencies(${min_frequency}, ${max_frequency})

documentation: |-
    Sorts a classifier's results by label, confidence and frequency.

    Input:
        in: a classifier's out, signals or baseband. A transmission's baseband pieces pass or fail together

    Outputs:
        pass: the results that match, unchanged
        fail: all the others
        enable: true when a matching signal appears and false when it goes, for the en port of a Copy or Selector

    Parameters:
        Labels: labels and families, separated by commas, such as NBFM, FSK; empty matches every label but noise
        Min Confidence: from 0 to 1
        Changes Only: pass a result only when its signal's label has changed
        Min Frequency, Max Frequency: of a signal's center; offsets where the stream's center is unknown. None is no limit

file_format: 1
