"""What is made of many runs: the device benchmark."""
