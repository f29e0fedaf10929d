"""The work that speed.py times, for us and for each peer. It runs in each tool's own environment.

Each job takes its inputs, does untimed preparation, and returns the function to time.
"""
