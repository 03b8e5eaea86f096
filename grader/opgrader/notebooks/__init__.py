"""Notebooks: the lessons, and the way from a submitted file to a scored one."""
