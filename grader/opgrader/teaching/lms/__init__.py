"""Submissions in from a learning management system, and scores back out."""
