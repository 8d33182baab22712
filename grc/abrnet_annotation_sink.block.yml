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
    Saves one annotation for each transmission in the .sigmf-meta file beside a recording. A second run replaces only the unedited annotations of the first, and only where it looked.

    The classifier must get the recording's own samples, from the first on. Behind a decimator or the burst classifier nothing is saved, and the log says why. With Repeat, the first pass is saved.

    Input:
        in: a classifier's signals port, or its out port for the strongest signals alone

    Parameters:
        Recording: the file that the flowgraph reads or writes, or its .sigmf-meta file
        Sample Format: for a raw file with no metadata whose name does not say
        Save Interval: time between saves while running; it also saves on stopping

file_format: 1
