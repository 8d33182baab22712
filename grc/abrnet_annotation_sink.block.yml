id: abrnet_annotation_sink
label: ABRNet SigMF Annotation Sink
category: '[ABRNet]'
flags: [python]

parameters:
-   id: path
    label: Recording
    dtype: file_open
-   id: sample_format
    label: Sample Format
    dtype: enum
    default: "''"
    options: ["''", "'cf32'", "'cs16'", "'cs8'", "'cu8'"]
    option_labels: [From the name, cf32, cs16, cs8, cu8]
    hide: part
-   id: save_interval
    label: Save Interval (s)
    dtype: real
    default: '10'
    category: Advanced
    hide: part

inputs:
-   domain: message
    id: in

asserts:
- ${ save_interval >= 0 }

templates:
    imports: from gnuradio import abrnet
    make: abrnet.annotation_sink(path=${path}, sample_format=${sample_format}, save_interval=${save_interval})

documentation: |-
    Merges a classifier's results into segments and saves them as annotations in the .sigmf-meta file beside a recording. What that file already holds is kept, and a second run replaces the annotations of the first.

    The classifier must see the same samples as the recording holds: no decimation between them, and no Repeat.

    Input:
        in: results from a classifier

    Parameters:
        Recording: the file that the flowgraph reads or writes, or its .sigmf-meta file
        Sample Format: for a raw file with no metadata whose name does not say
        Save Interval: time between saves while running; it also saves on stopping

file_format: 1
