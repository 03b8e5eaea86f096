"""`opbook report COURSE`: how a class did, as one HTML page."""

from opgrader.teaching.class_report.page import class_report

__all__ = ["class_report"]
