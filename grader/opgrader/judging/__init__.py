"""Specs, cases, error bounds, diagnoses and reports."""
