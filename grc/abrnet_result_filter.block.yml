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

templates:
    imports: from gnuradio import abrnet
    make: abrnet.result_filter(labels=${labels}, min_confidence=${min_confidence}, changes_only=${changes_only})
    callbacks:
    - set_labels(${labels})
    - set_min_confidence(${min_confidence})
    - set_changes_only(${changes_only})

documentation: |-
    Sorts a classifier's results by label and confidence.

    Input:
        in: results from a classifier

    Outputs:
        pass: the results that match, unchanged
        fail: all the others
        enable: true when a matching signal appears and false when it goes, for the en port of a Copy or Selector

    Parameters:
        Labels: separated by commas, such as NBFM, AM-DSB; empty matches every label but noise
        Min Confidence: from 0 to 1
        Changes Only: pass a result only when the label has changed

file_format: 1
