"""The report: one page that needs no other file. Its templates escape every value."""

from jinja2 import Environment, PackageLoader, StrictUndefined

REPORT, PAGE = "report", "report.html"
REPORTS_LINK = "reports"
"""In Prefect's home, where `dialoguebert ui` serves the pages from."""

TEMPLATES = Environment(
    loader=PackageLoader(__name__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["count"] = "{:,}".format
