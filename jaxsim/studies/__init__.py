"""What is made of many runs: sweeps, reports, the paper's studies and the device benchmark."""
