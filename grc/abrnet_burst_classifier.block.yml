id: abrnet_burst_classifier
label: ABRNet Burst Classifier
category: '[ABRNet]'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: string
    default: field
    hide: ${ 'part' if model == 'field' else 'none' }
-   id: sample_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
-   id: center_freq
    label: Center Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if center_freq else 'part' }
-   id: overload
    label: Overload
    dtype: enum
    default: wait
    options: [wait, skip]
    option_labels: [Wait (files), Skip (radios)]
-   id: max_queue_mb
    label: Max Queue (MB)
    dtype: real
    default: '256'
    hide: part
-   id: min_confidence
    label: Min Confidence
    dtype: real
    default: '0'
    hide: ${ 'none' if min_confidence else 'part' }
-   id: max_signals
    label: Max Signals
    dtype: int
    default: '1'
    hide: part
-   id: mc_samples
    label: Monte Carlo Draws
    category: Inference
    dtype: int
    default: '10'
    hide: part
-   id: seed
    label: Seed
    category: Inference
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: message
    id: in

outputs:
-   domain: message
    id: out
    optional: true

asserts:
- ${ sample_rate >= 0 }
- ${ max_queue_mb > 0 }
- ${ 0 <= min_confidence <= 1 }
- ${ 1 <= max_signals <= 64 }
- ${ 1 <= mc_samples <= 1000 }
- ${ seed >= 0 }

templates:
    imports: from gnuradio import abrnet
    make: |-
        abrnet.burst_classifier(
            model=${model},
            sample_rate=${sample_rate},
            center_freq=${center_freq},
            overload='${overload}',
            max_queue_mb=${max_queue_mb},
            min_confidence=${min_confidence},
            max_signals=${max_signals},
            mc_samples=${mc_samples},
            seed=${seed},
        )
    callbacks:
    - set_sample_rate(${sample_rate})
    - set_center_freq(${center_freq})
    - set_min_confidence(${min_confidence})

documentation: |-
    Names the modulation of bursts that another block has cut from the stream, such as Tags to PDU or gr-fhss_utils.

    Input:
        in: PDUs of complex samples, one burst each

    Output:
        out: the classifier's result for each burst, with the keys that the burst came with

    Parameters:
        Model: field, or the path of a field model
        Sample Rate: for PDUs with no sample_rate key; 0 if unknown
        Center Frequency: for PDUs with no center_frequency or rx_freq key; 0 if unknown
        Overload: when bursts come too fast, queue them in memory, or skip the oldest
        Max Queue: with more waiting, the oldest bursts are passed over, counted and logged
        Min Confidence: anything less confident is called unknown
        Max Signals: how many signals to report in one burst
        Monte Carlo Draws, Seed: of the Bayesian layer, which gives the uncertainty

file_format: 1
