"""Learns how sensitive data is and how much people share, and advises what to hold back."""
