id: abrnet_classifier
label: ABRNet Classifier
category: '[ABRNet]'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: string
    default: auto
    options: [auto, field, radioml]
-   id: sample_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
-   id: center_freq
    label: Center Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if center_freq else 'part' }
-   id: max_signals
    label: Max Signals
    dtype: int
    default: '1'
    hide: ${ 'none' if max_signals > 1 else 'part' }
-   id: min_confidence
    label: Min Confidence
    dtype: real
    default: '0'
    hide: ${ 'none' if min_confidence else 'part' }
-   id: overload
    label: Overload
    dtype: enum
    default: wait
    options: [wait, skip]
    option_labels: [Wait (files), Skip (radios)]
-   id: radio_channel
    label: Radio Channel
    dtype: int
    default: '0'
    hide: ${ 'none' if radio_channel else 'part' }
-   id: offset
    label: Offset (Hz)
    category: Signal
    dtype: raw
    default: None
    hide: ${ 'part' if offset is None else 'none' }
-   id: bandwidth
    label: Bandwidth (Hz)
    category: Signal
    dtype: raw
    default: None
    hide: ${ 'part' if bandwidth is None else 'none' }
-   id: min_snr_db
    label: Min SNR (dB)
    category: Signal
    dtype: raw
    default: None
    hide: part
-   id: ignore
    label: Ignore (Hz)
    category: Signal
    dtype: raw
    default: '[]'
    hide: part
-   id: report_interval
    label: Report Interval (s)
    category: Timing
    dtype: raw
    default: None
    hide: part
-   id: hang_time
    label: Hang Time (s)
    category: Timing
    dtype: raw
    default: None
    hide: part
-   id: settling_time
    label: Settling Time (s)
    category: Timing
    dtype: real
    default: '0.05'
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
-   id: threads
    label: Threads
    category: Inference
    dtype: int
    default: '1'
    hide: part
-   id: device
    label: Device
    category: Inference
    dtype: string
    default: cpu
    options: [cpu, cuda]
    hide: part

inputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: command
    optional: true

outputs:
-   domain: message
    id: out
    optional: true
-   domain: message
    id: signals
    optional: true
-   domain: message
    id: baseband
    optional: true

asserts:
- ${ sample_rate >= 0 }
- ${ 1 <= max_signals <= 64 }
- ${ radio_channel >= 0 }
- ${ 0 <= min_confidence <= 1 }
- ${ offset is None or sample_rate == 0 or abs(offset) <= sample_rate / 2 }
- ${ bandwidth is None or bandwidth > 0 and (sample_rate == 0 or bandwidth <= sample_rate) }
- ${ report_interval is None or report_interval > 0 }
- ${ hang_time is None or hang_time >= 0 }
- ${ settling_time >= 0 }
- ${ 1 <= mc_samples <= 1000 }
- ${ seed >= 0 }
- ${ 1 <= threads <= 256 }

templates:
    imports: from gnuradio import abrnet
    make: |-
        abrnet.classifier(
            model=${model},
            sample_rate=${sample_rate},
            center_freq=${center_freq},
            offset=${offset},
            bandwidth=${bandwidth},
            max_signals=${max_signals},
            mc_samples=${mc_samples},
            seed=${seed},
            threads=${threads},
            device=${device},
            overload='${overload}',
            radio_channel=${radio_channel},
            min_confidence=${min_confidence},
            min_snr_db=${min_snr_db},
            ignore=${ignore},
            report_interval=${report_interval},
            hang_time=${hang_time},
            settling_time=${settling_time},
        )
    callbacks:
    # One call, since a new rate may fit only the new offsets.
    - configure(sample_rate=${sample_rate}, offset=${offset}, bandwidth=${bandwidth}, ignore=${ignore})
    - set_center_freq(${center_freq})
    - set_max_signals(${max_signals})
    - set_min_confidence(${min_confidence})
    - set_min_snr_db(${min_snr_db})
    - set_mc_samples(${mc_samples})
    - configure(report_interval=${report_interval}, hang_time=${hang_time}, settling_time=${settling_time})

documentation: |-
    Finds the transmissions in a band, names their modulation, and says how sure it is. Wire it straight to a radio or a file.

    Inputs:
        in: complex samples, at any gain
        command: a dictionary or a pair that changes settings, such as {'center_freq': 433.92e6}, or a Soapy or UHD source's command

    Outputs, which cost nothing while unconnected:
        out: the strongest signals at each moment, with label, confidence, entropy, offset, bandwidth, SNR and class probabilities
        signals: the start, updates and end of every transmission, whatever Max Signals is, with its symbol rate and deviation
        baseband: every transmission's samples, centered and filtered, as complex PDUs with the same keys. A long one comes in pieces that join without a seam
        signals and baseband are silent with the radioml model

    Parameters:
        Model: field finds, tunes and names the signal; radioml labels every 128 samples; auto is radioml behind a RadioML Source and field otherwise. Or the path of a model file
        Sample Rate: 0 takes it from rx_rate tags. With no rate, frequencies are fractions of the rate
        Center Frequency: 0 takes it from rx_freq tags
        Max Signals: how many signals out reports at once
        Min Confidence: anything less confident is called unknown
        Overload: Wait slows the stream and loses nothing; Skip passes over samples, and counts them, to keep up
        Radio Channel: the chan whose commands it obeys

    Signal:
        Offset, Bandwidth: the band to search, from the center. None searches it all
        Min SNR: weaker signals are passed over
        Ignore: offsets at which not to look, such as [(-60e3, -50e3)]

    Timing:
        Report Interval: the time between reports of a steady signal. None chooses it
        Hang Time: how long a signal may pause and still be one signal. None chooses it
        Settling Time: passed over after the rate or the center frequency changes, here or by a tag. Set 0 for a recording

    Inference:
        Monte Carlo Draws, Seed: of the Bayesian layer, which gives the uncertainty
        Threads, Device: what the network runs on; cuda needs torch

file_format: 1
