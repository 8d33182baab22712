id: abrnet_json_sink
label: ABRNet JSON Sink
category: '[ABRNet]'
flags: [python]

parameters:
-   id: output
    label: Output
    dtype: enum
    default: zmq
    options: [zmq, log]
    option_labels: [ZeroMQ PUB, JSON Lines log]
-   id: address
    label: Address
    dtype: string
    default: tcp://127.0.0.1:5555
    hide: ${ 'none' if output == 'zmq' else 'all' }
-   id: path
    label: File
    dtype: file_save
    default: results.jsonl
    hide: ${ 'none' if output == 'log' else 'all' }
-   id: receiver
    label: Receiver Name
    dtype: string
    default: rx

inputs:
-   domain: message
    id: in

asserts:
- ${ output == 'log' or '://' in address }

templates:
    imports: from gnuradio import abrnet
    make: abrnet.json_sink(destination=${address if output == 'zmq' else path}, receiver=${receiver})

documentation: |-
    Publishes each result as JSON over ZeroMQ, or appends it to a JSON Lines log, for programs that have no GNU Radio. "abrnet listen" shows what it publishes.

    It never waits for a reader. Each result gains the receiver's name, the host's time and a sequence number, whose gaps show what a reader missed.

    Input:
        in: a classifier's out or signals. A baseband message is written without its samples

    Parameters:
        Address: the default reaches this computer only; tcp://*:5555 lets anyone on the network read
        Receiver Name: tells this receiver from others

file_format: 1
