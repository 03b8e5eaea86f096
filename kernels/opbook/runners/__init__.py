"""Runners run an answer on inputs, and record what it did. None knows a right answer."""
