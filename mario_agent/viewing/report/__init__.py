"""One offline HTML page on runs and weights files, and the same numbers as a CSV file or a figure."""

from mario_agent.viewing.report.page import write_page, write_report

__all__ = ["write_page", "write_report"]
