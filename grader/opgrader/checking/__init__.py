"""Running an answer, judging what it did, and telling the student."""
