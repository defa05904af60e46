"""Writes reports/README.md: each report's title and first finding."""

import re
from pathlib import Path

REPORTS = Path(__file__).resolve().parents[1] / "reports"
SECTIONS = {
    "The paper": ("theory", "paper-", "published-", "ablations", "faults", "real-draws"),
    "Advice": ("calibrated-", "estimators", "real-", "policies", "prediction", "plan-"),
    "Leaderboards and revisions": ("",),
}


def row(report):
    text = report.read_text("utf-8")
    title = re.search(r"^# (.*)", text, re.MULTILINE)[1]
    finding = re.search(r"^- (.*)", text, re.MULTILINE)[1]
    return f"| [{title}]({report.parent.name}/report.md) | {finding} |"


if __name__ == "__main__":
    lines = ["# Reports", "", "`make studies` rebuilds them. Every ± is one Monte Carlo error."]
    left = sorted(REPORTS.glob("*/report.md"))
    for section, starts in SECTIONS.items():
        own = [report for s in starts for report in left if report.parent.name.startswith(s)]
        left = [report for report in left if report not in own]
        lines += ["", f"## {section}", "", "| Report | Finding |", "|---|---|", *map(row, own)]
    (REPORTS / "README.md").write_text("\n".join(lines) + "\n", "utf-8")
