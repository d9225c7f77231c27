"""Watching a run: the debugger, text traces and waveforms."""
