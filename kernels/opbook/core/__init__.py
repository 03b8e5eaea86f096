"""What all else is built on: dtypes, tensors, faults, source text and messages."""
