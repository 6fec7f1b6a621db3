"""Settings, calibration, the compiled step, the run loop and the run folder."""
