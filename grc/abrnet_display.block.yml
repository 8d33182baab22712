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
-   id: update_time
    label: Update Period (s)
    dtype: real
    default: '0.1'
    hide: part
-   id: history
    label: Timeline Length (s)
    dtype: real
    default: '30'
    hide: part
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: message
    id: in

asserts:
- ${ 0.02 <= update_time <= history <= 6000 * update_time }

templates:
    imports: from gnuradio import abrnet
    make: |-
        abrnet.display(title=${title}, update_time=${update_time}, history=${history})
        ${gui_hint() % ('self.%s.widget' % id)}

documentation: |-
    Shows a classifier's results: the current label, the class probabilities with their spread, the uncertainty, and a scrolling timeline.

    Several signals get a row each. Streams with truth tags, such as the RadioML Source's, add the running accuracy and a confusion matrix; a double click starts the count again.

    Input:
        in: results from a classifier

    Parameters:
        Update Period: time between redraws, whatever the rate of results
        Timeline Length: how far back the timeline reaches

file_format: 1
