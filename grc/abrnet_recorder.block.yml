id: abrnet_recorder
label: ABRNet Recorder
category: '[ABRNet]'
flags: [python]

parameters:
-   id: folder
    label: Folder
    dtype: string
    default: extracts
-   id: max_megabytes
    label: Size Limit (MB)
    dtype: real
    default: '1000'

inputs:
-   domain: message
    id: in

asserts:
- ${ max_megabytes > 0 }

templates:
    imports: from gnuradio import abrnet
    make: abrnet.recorder(folder=${folder}, max_megabytes=${max_megabytes})

documentation: |-
    Saves each transmission's own samples, centred and filtered, as a SigMF pair with its label, symbol rate and deviation. Put a Result Filter before it to choose by modulation or frequency.

    It never replaces a file, and what it has written stays valid if it is killed or the disk fills.

    Input:
        in: the baseband port of one or more classifiers

    Parameters:
        Folder: made if need be
        Size Limit: it stops when the folder's SigMF files, those of earlier runs too, have reached this size

file_format: 1
