"""Generated signals: waveforms, channels, and the RadioML and field recipes."""
