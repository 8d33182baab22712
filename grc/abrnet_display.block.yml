id: abrnet_display
label: ABRNet QT GUI Display
category: '[ABRNet]'
flags: [python, need_qt_gui]

parameters:
-   id: title
    label: Title
    dtype: string
    default: ''
    hide: ${ 'none' if title else 'part' }
-   id: waterfall
    label: Stream Input
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes, for the waterfall']
    option_attributes:
        block: [display, waterfall_display]
        streams: [0, 1]
-   id: update_time
    label: Update Period (s)
    dtype: real
    default: '0.1'
    hide: part
-   id: history
    label: History (s)
    dtype: real
    default: '30'
    hide: part
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   label: iq
    domain: stream
    dtype: complex
    hide: ${ not waterfall.streams }
-   domain: message
    id: in

outputs:
-   domain: message
    id: selected
    optional: true

asserts:
- ${ 0.02 <= update_time <= history <= 6000 * update_time }

templates:
    imports: from gnuradio import abrnet
    make: |-
        abrnet.${waterfall.block}(title=${title}, update_time=${update_time}, history=${history})
        ${gui_hint() % ('self.%s.widget' % id)}

documentation: |-
    Shows a waterfall with a labelled box on each transmission, a list of emitters, and one signal's class probabilities, uncertainty and measurements. Click a box or a row to choose the signal.

    Results with no band get a timeline instead. Streams with truth tags, such as the RadioML Source's, add the running accuracy and a confusion matrix; a double click starts the count again.

    Input:
        in: a classifier's signals port, for every transmission, or its out port
        iq: the very stream that the classifier gets. Without it the boxes have no spectrogram behind them

    Output:
        selected: the chosen signal's band, for a classifier's command port or a Frequency Xlating filter's freq port

    Parameters:
        Stream Input: whether the block has the iq input
        Update Period: time between redraws, whatever the rate of results
        History: how far back the waterfall or the timeline reaches

file_format: 1
