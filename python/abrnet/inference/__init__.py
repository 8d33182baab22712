"""Model files, engines, uncertainty and the stream classifier."""
